"""How far one question may lead into a tangled project. Past that, what is left is not followed."""

FOR_A_DEFINITION = 50_000
FOR_A_FILE = 100_000
"""Steps: an expression that is evaluated, or a line that is read. Remembered results are free."""
_FOR_EACH = 1_500
"""What a definition adds to its file's, so that the last in a long file is followed too."""


class Budget:
    def __init__(self) -> None:
        self._spent = 0
        self._last_of_file = FOR_A_FILE
        self._last = FOR_A_DEFINITION

    def begin_file(self) -> None:
        self._last_of_file = self._spent + FOR_A_FILE
        self.begin_definition()

    def begin_definition(self) -> None:
        self._last_of_file = max(self._last_of_file, self._spent) + _FOR_EACH
        self._last = min(self._spent + FOR_A_DEFINITION, self._last_of_file)

    def charge(self, steps: int) -> None:
        self._spent += steps

    @property
    def is_spent(self) -> bool:
        return self._spent > self._last
