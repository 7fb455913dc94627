import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from twindeck.twin.logs import mcap_file
from twindeck.twin.logs.batch import Batch


@given(st.lists(st.sampled_from([0, 7, 7, 7, 23]), min_size=1, max_size=12))
def test_records_of_one_length_are_found_where_a_walk_finds_them(lengths):
    data = b"".join(struct.pack("<BQ", 5, length) + bytes(length) for length in lengths)
    found = mcap_file._offsets(data + bytes(30), 0, len(data))
    assert found.tolist() == np.cumsum([0, *(9 + each for each in lengths)])[:-1].tolist()


def test_reading_ahead_gives_what_the_mcap_library_does(recording, monkeypatch):
    monkeypatch.setattr(mcap_file, "_BATCH_BYTES", 50_000)
    with recording.open("rb") as file:
        ours = [
            (topic.name, *rest) for each in mcap_file.McapFile(file) if isinstance(each, Batch) for topic, *rest in each
        ]
        file.seek(0)
        theirs = make_reader(file).iter_messages(log_time_order=False)
        assert ours == [(channel.topic, message.log_time, message.data) for _, channel, message in theirs]
