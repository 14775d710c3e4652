"""Ctrl-C and fork, in the middle of seam's work."""

import fcntl
import os
import signal
import sys
import threading

import numpy as np
import pytest
import seam


def save_while_interrupted(folder, shard_size):
    """The save has to wait for the folder's lock, which it gets only after the signal."""
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    real = seam._core.save
    started = threading.Event()

    def interrupt():
        started.wait()  # With a long switch interval, the GIL comes only once the save has begun.
        signal.raise_signal(signal.SIGINT)
        os.close(descriptor)

    def save(*arguments):
        started.set()
        real(*arguments)

    interval = sys.getswitchinterval()
    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(seam._core, "save", save)
        sys.setswitchinterval(1000)
        try:
            seam.save_safetensors({"a": np.ones(4), "b": np.ones(4)}, folder, None, shard_size)
        finally:
            sys.setswitchinterval(interval)
            thread.join()


@pytest.fixture
def old_folder(tmp_path):
    seam.save_safetensors({"old": np.ones(4), "older": np.ones(4)}, tmp_path, None, 32)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield tmp_path
    signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("shard_size", [32, 64])
def test_ctrl_c_during_a_save_leaves_the_old_checkpoint(old_folder, shard_size):
    files = sorted(os.listdir(old_folder))
    with pytest.raises(KeyboardInterrupt):
        save_while_interrupted(old_folder, shard_size)
    assert list(seam.open(old_folder)) == ["old", "older"]
    assert sorted(os.listdir(old_folder)) == files


def test_a_programs_own_handler_runs_after_the_save(old_folder):
    seen = []
    signal.signal(signal.SIGINT, lambda *_: seen.extend(seam.open(old_folder)))
    save_while_interrupted(old_folder, 32)
    assert seen == ["a", "b"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_its_parents_pending_copy():
    source, out = np.ones((1024, 1024), "f4"), np.zeros((1024, 1024), "f2")
    over = seam.copy_async(source[0], out[0])
    over.wait()
    pending = seam.copy_async(source.T, out)
    if (child := os.fork()) == 0:
        try:
            over.wait()
            assert over.ready() and pending.ready()
            with pytest.raises(seam.Unsupported, match="wait for it before the fork"):
                pending.wait()
            del pending
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    pending.wait()
    assert out.all()
