"""What a part of a URL's path may be. Anything else matches no route, and so is a 404."""

from werkzeug.routing import BaseConverter


class IdPart(BaseConverter):
    regex = r"[0-9]{1,18}"
    weight = 50

    def to_python(self, value: str) -> int:
        return int(value)


class TextPart(BaseConverter):
    regex = r"[^/\x00]+"
    part_isolating = True


class SlashedPart(BaseConverter):
    """Text that may hold slashes, though not at its start."""

    regex = r"[^/\x00][^\x00]*?"
    part_isolating = False
    weight = 200


CONVERTERS = {"id": IdPart, "default": TextPart, "path": SlashedPart}
