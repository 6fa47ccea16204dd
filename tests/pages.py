"""Reports for the tests of the HTML page."""

import json

from workflows import scenes, warpcheck

HOSTILE = "</script></title></style><img src=x onerror=\"document.title='taken'\">'\"&amp;%s%n"
SCENES = ["unguarded", "stencil", "streams", "memset", "before", "total"]


def saved_run(folder):
    warpcheck("--json", folder / "run.json", "--html", folder / "run.html", *scenes(*SCENES))
    return json.loads((folder / "run.json").read_text())


def page_of(report, folder, name="changed.json"):
    (folder / name).write_text(json.dumps(report))
    warpcheck("report", folder / name, "--html", folder / "page.html")
    return folder / "page.html"


def hostile_page(folder):
    """Every text that comes from the user is markup, and so are the source and its name."""
    source = folder / HOSTILE.replace("/", "")
    source.write_bytes((HOSTILE.encode() + b"\x1b\xff\n") * 300)
    kept = {"kind", "severity", "side", "engine", "checks"}

    def spoiled(value, key=None):
        if isinstance(value, dict):
            return {name: spoiled(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [spoiled(each, key) for each in value]
        if isinstance(value, str) and key not in kept:
            return str(source) if key == "file" else HOSTILE
        return value

    report = saved_run(folder)
    report["coverage"][0]["note"] = ""
    report["notes"] = report["refusals"] = [{"message": "", "sites": []}]
    return page_of(spoiled(report), folder, source.name + ".json")


def long_page(folder, count):
    report = saved_run(folder)
    models = report["findings"]
    report["findings"] = [
        models[n % len(models)] | {"variant": str(n), "message": f"fault number {n}."}
        for n in range(count)
    ]
    return page_of(report, folder)
