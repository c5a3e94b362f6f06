"""The evaluator of one definition. It knows no library, and asks an `Advisor` about the rest."""
