import torch
from hypothesis import given
from hypothesis import strategies as st

from pit_tui.models.attention import BlockTreeAttention, DenseTreeAttention, build_tree_mask
from pit_tui.models.causal_lm import build_input_tensors
from pit_tui.models.packing import pack_sequences, pad_sequences

sequence_lists = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=50), min_size=1, max_size=12)


@given(sequence_lists, st.integers(1, 120), st.sampled_from([pack_sequences, pad_sequences]))
def test_every_sequence_is_batched_once_and_whole(sequences, max_tokens, build_batches):
    batches = build_batches(sequences, max_tokens)
    assert sorted(index for batch in batches for index in batch.paths) == list(range(len(sequences)))
    for batch in batches:
        assert len(batch.token_ids) <= max(max_tokens, *map(len, batch.paths.values()))
        for index, path in batch.paths.items():
            assert [batch.token_ids[token_index] for token_index in path] == sequences[index]


@given(sequence_lists)
def test_a_prefix_is_packed_once_and_a_token_attends_to_exactly_its_own_prefix(sequences):
    [batch] = pack_sequences(sequences, 10_000)
    prefixes = {tuple(sequence[: end + 1]) for sequence in sequences for end in range(len(sequence))}
    assert len(batch.token_ids) == len(prefixes)
    mask = build_tree_mask(build_input_tensors(batch)[1])
    for path in batch.paths.values():
        for depth, token_index in enumerate(path):
            assert batch.position_ids[token_index] == depth
            assert (~mask[token_index]).nonzero()[:, 0].tolist() == path[: depth + 1]


@given(sequence_lists, st.sampled_from([None, 5]))
def test_block_and_dense_attention_give_the_same_outputs_and_gradients(sequences, sliding_window):
    _, position_ids = build_input_tensors(*pack_sequences(sequences, 10_000))
    heads = torch.randn(len(position_ids), 8, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    results = []
    for attention in BlockTreeAttention(position_ids), DenseTreeAttention(position_ids):
        outputs = attention(0, sliding_window, heads, 2)
        results.append((outputs, *torch.autograd.grad(outputs.square().sum(), heads)))
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)
