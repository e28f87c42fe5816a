import errno
import os

import pytest

from dtree_fast._utils.files import replace_file

posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions.")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "模型").write_bytes(b"the old content")
    return tmp_path / "模型"


def fail_once(monkeypatch, name, failure):
    def fail(*_):
        monkeypatch.undo()
        raise failure

    monkeypatch.setattr(os, name, fail)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_failure_leaves_the_old_file_whole(path, is_linked, failure, monkeypatch):
    if is_linked:
        path.with_name("link").hardlink_to(path)
    before = set(path.parent.iterdir())
    fail_once(monkeypatch, "fsync", failure)
    with pytest.raises(type(failure)):
        replace_file(path, b"new" * 99)
    assert path.read_bytes() == b"the old content"
    assert set(path.parent.iterdir()) == before


@posix
@pytest.mark.parametrize("kind", ["symlink_to", "hardlink_to"])
def test_links_and_permissions_survive(path, kind):
    path.chmod(0o640)
    os.utime(path, (0, 0))
    getattr(link := path.with_name("link"), kind)(path)
    replace_file(link, b"ne", b"w")
    assert link.samefile(path)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)
    assert path.stat().st_mtime > 0


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="Only root can give a file away.")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_the_owner_stays(path, may_give_away, monkeypatch):
    os.chown(path, 65534, 65533)
    if not may_give_away:
        fail_once(monkeypatch, "chown", PermissionError(errno.EPERM, "Not permitted"))
    replace_file(path, b"new")
    assert (path.read_bytes(), path.stat().st_uid, path.stat().st_gid) == (b"new", 65534, 65533)
    assert list(path.parent.iterdir()) == [path]


def test_a_read_only_file_is_refused(path):
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only.*模型"):
        replace_file(path, b"new")
    assert path.read_bytes() == b"the old content"


def test_a_bad_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.+model"):
        replace_file(tmp_path / "absent" / "model", b"")
    with pytest.raises(OSError, match="not a regular file"):
        replace_file(tmp_path, b"")
