"""Fresh names that say nothing about GPUs."""

from string import Template

_WORDS = """
    acorn amber apple basil birch bread brook cedar chalk cider clover coral daisy ember fable fern
    flint grove hazel heron ivory jasper kettle lemon lilac linen maple meadow moss nutmeg olive
    otter pearl pebble plum quill raven reed robin sage sorrel thyme tulip velvet walnut willow wren
"""


class Names:
    def __init__(self, random):
        self._random = random
        self._taken = set()

    def fresh(self):
        while (name := "_".join(self._random.sample(_WORDS.split(), 2))) in self._taken:
            pass
        self._taken.add(name)
        return name


class Scope(dict):
    """Fills templates, and makes up a name for each placeholder that it has not met."""

    def __init__(self, names, /, **known):
        super().__init__(known)
        self._names = names

    def __missing__(self, key):
        name = self._names.fresh()
        self[key] = name.title().replace("_", "") if key[0].isupper() else name
        return self[key]

    def fill(self, template, **known):
        return Template(template).substitute(self, **known)
