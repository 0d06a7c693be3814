"""A MkDocs hook that adds this manual's two reference pages, made from the code."""

import hashlib
import subprocess
import sys
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from reaudit.report import reference
from reaudit.runner.cache import code_hash, local_folder

_PAGES = ("kinds.md", "api.md")


def on_files(files: Files, config: MkDocsConfig) -> None:
    # Reading the API imports all of it, so each version of the pages is made once, in another process.
    package = Path(reference.__file__).parent
    own = b"".join(
        path.read_bytes()
        for path in sorted([*package.glob("templates/*"), package / "reference.py"])
    )
    folder = local_folder(Path(config.config_file_path).parent) / "manual"
    for page in _PAGES:
        kept = folder / f"{code_hash()}-{hashlib.sha256(own).hexdigest()[:8]}-{page}"
        if not kept.is_file():
            folder.mkdir(exist_ok=True)
            kept.write_bytes(
                subprocess.check_output([sys.executable, "-X", "utf8", __file__, page])
            )
        files.append(File.generated(config, page, content=kept.read_bytes()))


if __name__ == "__main__":
    print(reference.manual_page(sys.argv[1]))
