"""For MkDocs: the screenshots lie beside `docs/`, where the README finds them too."""

from pathlib import Path

from mkdocs.structure.files import File


def on_files(files, config):
    for path in Path(config.docs_dir).parent.glob("screenshots/*.png"):
        files.append(File.generated(config, f"screenshots/{path.name}", abs_src_path=str(path)))


def on_page_markdown(markdown, **_):
    return markdown.replace("../screenshots/", "screenshots/")
