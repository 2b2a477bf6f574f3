import json
import zipfile


def rewritten(source, target, header=None, members=None):
    """A copy of a model file, with other entries in `model.json` and other members."""
    with zipfile.ZipFile(source) as old:
        content = {name: old.read(name) for name in old.namelist()} | (members or {})
    content["model.json"] = json.dumps(json.loads(content["model.json"]) | (header or {}))
    with zipfile.ZipFile(target, "w") as new:
        for name, data in content.items():
            new.writestr(name, data)
    return target
