"""Makes a misspelled key in `document.get("key")` a type error. By itself mypy checks only `document["key"]`."""

from mypy.nodes import StrExpr
from mypy.plugin import Plugin
from mypy.plugins.default import DefaultPlugin
from mypy.types import TypedDictType, get_proper_type


class KnownKeys(Plugin):
    def get_method_hook(self, fullname):
        usual = DefaultPlugin(self.options).get_method_hook(fullname)
        if usual is None or not fullname.endswith(".get"):
            return None

        def check(context):
            document, key = get_proper_type(context.type), context.args[0][0]
            if (
                isinstance(document, TypedDictType)
                and isinstance(key, StrExpr)
                and key.value not in document.items
            ):
                context.api.msg.typeddict_key_not_found(document, key.value, key)
            return usual(context)

        return check


def plugin(version):
    return KnownKeys
