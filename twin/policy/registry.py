"""The policy versions on this computer, by hash, and what consoles have seen of each on the line."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

from twindeck.comms.messages import Description, EpisodeEnded
from twindeck.twin.errors import InputError, listed
from twindeck.twin.policy.adaptation import ADAPTATION
from twindeck.twin.policy.manifest import MANIFEST, NAME, Manifest
from twindeck.twin.policy.manifest_files import decoded_manifest
from twindeck.twin.storage import file_name, home, replacing


class DamagedBundleError(InputError):
    pass


@dataclass(frozen=True)
class Version:
    hash: str
    manifest: Manifest
    path: Path

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def verified(self) -> bool:
        """Whether its hash stands for what it does."""
        return self.manifest.served is None or bool(self.manifest.served.identity)

    @property
    def adaptation(self) -> bytes:
        """Empty unless it was adapted."""
        with zipfile.ZipFile(self.path) as archive:
            return archive.read(ADAPTATION) if ADAPTATION in archive.namelist() else b""

    def data(self) -> bytes:
        data = self.path.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.hash:
            raise DamagedBundle(self.hash, self.name, self.path).error
        return data


@dataclass(frozen=True)
class DamagedBundle:
    """A file that cannot be read, or no longer has its hash. ``name`` is empty if that is lost too."""

    hash: str
    name: str
    path: Path

    @property
    def error(self) -> DamagedBundleError:
        return DamagedBundleError(f"{self.name or self.hash[:12]} is damaged ({self.path}): add a good copy to mend it")


def policies_folder() -> Path:
    return home() / "policies"


def register(data: bytes) -> Version:
    """A bundle that is there already is left as it is, unless it is damaged."""
    path = policies_folder() / f"{hashlib.sha256(data).hexdigest()}.bundle"
    manifest = manifest_in(data)
    if manifest is None:
        raise InputError("it is not a policy bundle")
    if not path.exists() or isinstance(_examined(path), DamagedBundle):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(data)
    return Version(path.stem, manifest, path)


def registered() -> list[Version]:
    """The sound ones, oldest first."""
    return [each for each in _bundles() if isinstance(each, Version)]


def damaged_bundles() -> list[DamagedBundle]:
    return [each for each in _bundles() if isinstance(each, DamagedBundle)]


def find_version(text: str, own: Container[str] = ()) -> Version:
    """By name, or by the beginning of its hash. Of several with one name, it is the one among the cell's ``own``."""
    names = _names()
    paths = [path for path, name in names.items() if name and name.lower() == text.lower()]
    paths = paths or [path for path in names if len(text) >= 6 and path.stem.startswith(text.lower())]
    paths = [path for path in paths if path.stem in own] or paths
    if not paths:
        unknown = f"there is no policy {text!r}; the versions are {listed(filter(None, names.values()))}"
        if nameless := [path for path, name in names.items() if not name]:
            raise DamagedBundleError(f"{unknown}; and {DamagedBundle(nameless[0].stem, '', nameless[0]).error}")
        raise InputError(unknown)
    if len(paths) > 1:
        raise InputError(
            f"several policies are named {text}, so give a hash: {listed(path.stem[:12] for path in paths)}"
        )
    found = _examined(paths[0])
    if isinstance(found, DamagedBundle):
        raise found.error
    return found


def version_names() -> list[str]:
    """Of damaged ones too. Unlike ``registered``, it reads no bundle through."""
    return list(filter(None, _names().values()))


def manifest_in(data: bytes) -> Manifest | None:
    return _manifest(io.BytesIO(data))


def check_spelling(name: str) -> None:
    if not re.fullmatch(NAME, name):
        raise InputError(f"{name!r} cannot name a version: use up to 40 letters, digits, dots and dashes")


def check_name(name: str) -> None:
    """Before the work of making a version is done."""
    check_spelling(name)
    if name.lower() in map(str.lower, version_names()):
        raise InputError(f"there is a version named {name} already")


def next_name(parent: str = "", series: str = "") -> str:
    """The next free v-number, in the series of a ``parent`` such as ``push-v2``, or else in ``series``."""
    series = match[1] if (match := re.fullmatch(r"(.{1,31}-)[vV][0-9]+", parent)) else series
    pattern = re.compile(re.escape(series) + "v([0-9]{1,6})", re.IGNORECASE)
    numbers = (int(match[1]) for name in version_names() if (match := pattern.fullmatch(name)))
    return f"{series}v{max(numbers, default=0) + 1}"


def line_record(policy_hash: str) -> tuple[int, int]:
    """Successes, and episodes."""
    marks = b"".join(path.read_bytes() for path in (policies_folder() / "line" / file_name(policy_hash)).glob("*"))
    return marks.count(b"+"), marks.count(b"+") + marks.count(b"-")


class EpisodeCounter:
    """One byte for each episode, at its number, in a file for each run. So two consoles do not count one twice."""

    def __init__(self) -> None:
        self._description: Description | None = None

    def follow(self, messages: Iterable[Description | EpisodeEnded]) -> None:
        for message in messages:
            if isinstance(message, Description):
                self._description = message
            elif self._description and not self._description.watch_only:
                _count(message, self._description)


def _count(episode: EpisodeEnded, description: Description) -> None:
    if not episode.counts or not 0 <= episode.number < 10**7:
        return
    for info in description.policies:
        if info.name == episode.policy and info.hash:
            path = policies_folder() / "line" / file_name(info.hash) / file_name(description.session)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            with path.open("rb+") as file:
                file.seek(episode.number)
                file.write(b"+" if episode.success else b"-")


def _bundles() -> list[Version | DamagedBundle]:
    return list(map(_examined, _paths()))


def _paths() -> list[Path]:
    return sorted(policies_folder().glob("[0-9a-f]*.bundle"), key=lambda path: path.lstat().st_mtime_ns)


def _names() -> dict[Path, str]:
    return {path: _name_in(path) for path in _paths()}


def _name_in(path: Path) -> str:
    """Empty if it is lost."""
    try:
        with path.open("rb") as file:
            if manifest := _manifest(file):
                return manifest.name
            file.seek(0)
            # The manifest comes first and is not compressed, so its name outlasts most damage.
            named = re.search(r'"name": "([\w.-]{1,40})"', file.read(1024).decode(errors="replace"))
    except OSError:
        return ""
    return named[1] if named else ""


def _examined(path: Path) -> Version | DamagedBundle:
    try:
        stat = path.stat()
        return _hashed(path, (stat.st_ino, stat.st_ctime_ns, stat.st_size))
    except OSError:
        return DamagedBundle(path.stem, "", path)


@lru_cache(4096)
def _hashed(path: Path, state: tuple[int, ...]) -> Version | DamagedBundle:
    """Once for each ``state`` of the file."""
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() == path.stem and (manifest := _manifest(file)):
            return Version(path.stem, manifest, path)
    return DamagedBundle(path.stem, _name_in(path), path)


def _manifest(source: IO[bytes]) -> Manifest | None:
    try:
        with zipfile.ZipFile(source) as archive, archive.open(MANIFEST) as file:
            return decoded_manifest(file.read(1024 * 1024))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError, InputError):
        return None
