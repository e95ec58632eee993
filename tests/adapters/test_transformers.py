import math

import numpy as np
import pytest
import torch

import lutlm
from tests.builders.ngrams import estimate, hugging_face_tokenizer, zipf_lines
from tests.requirements import peer

transformers = peer("transformers")

from lutlm.adapters.transformers import LogitsProcessor

END, PADDING, TIMESTAMP = 0, 1, 2
LINES = zipf_lines(300)


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=hugging_face_tokenizer(), eos_token="<|end|>", pad_token="<|pad|>"
    )


@pytest.fixture(scope="module")
def model(tokenizer):
    return estimate(LINES, 4, tokenizer=tokenizer)


@pytest.fixture(scope="module")
def transformer(tokenizer):
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer) + 5, "n_embd": 16, "n_layer": 1, "n_head": 2}
    ids = {"bos_token_id": END, "eos_token_id": END, "pad_token_id": PADDING}
    config = transformers.GPT2Config(**sizes, **ids, initializer_range=0.2)
    return transformers.GPT2LMHeadModel(config).eval()


@pytest.mark.slow
def test_under_beam_search_a_total_is_the_weighted_sum_of_both_models(
    tokenizer, model, transformer
):
    prompts = tokenizer(
        ["<|end|>", "<|end|>kaka"], padding=True, padding_side="left", return_tensors="pt"
    )
    output = transformer.generate(
        **prompts,
        logits_processor=transformers.LogitsProcessorList([LogitsProcessor(model, tokenizer, 2.0)]),
        num_beams=6,
        num_return_sequences=6,
        max_new_tokens=12,
        length_penalty=0,
        suppress_tokens=[PADDING, TIMESTAMP],
        return_dict_in_generate=True,
        output_scores=True,
    )
    assert len({tuple(row) for row in output.sequences.tolist()}) == 12
    for number, row in enumerate(output.sequences.tolist()):
        row = [token for token in row if token != PADDING]
        row = row[: row.index(END, 1) + 1]
        given = int(prompts.attention_mask[number // 6].sum())
        logs = transformer(torch.tensor([row])).logits[0].log_softmax(-1).detach()
        state, expected = model.start(), 0.0
        for at, token in enumerate([*tokenizer.convert_ids_to_tokens(row[1:-1]), "</s>"], 1):
            log10_prob, state = model.step(state, token)
            expected += (logs[at - 1, row[at]] + 2 * math.log(10) * log10_prob) * (at >= given)
        assert float(output.sequences_scores[number]) == pytest.approx(float(expected), abs=1e-3)


def test_a_state_follows_its_rows_ids_wherever_the_row_goes(tokenizer, model):
    random, processor = np.random.default_rng(0), LogitsProcessor(model, tokenizer)
    rows = np.full((5, 1), END)
    for step in range(30):
        rows = rows[random.integers(5, size=5), : rows.shape[1] - 2 * (step % 7 == 6)]
        rows = np.column_stack([rows, random.integers(len(tokenizer) + 5, size=5)])
        arguments = torch.tensor(rows), torch.zeros(5, len(tokenizer) + 5)
        assert torch.equal(processor(*arguments), LogitsProcessor(model, tokenizer)(*arguments))


def test_text_tokens_share_all_the_probability_and_markers_are_left_alone(tokenizer, model):
    ids = tokenizer("kaka loka").input_ids
    rows = torch.tensor([[END, TIMESTAMP, *ids], [PADDING, END, *ids]])
    scores = torch.zeros(2, len(tokenizer) + 5, dtype=torch.float64)
    bonus = LogitsProcessor(model, tokenizer, weight=1)(rows, scores)
    assert torch.equal(bonus[0], bonus[1])
    assert bonus[0, [PADDING, TIMESTAMP]].tolist() == [0, 0]
    assert float(bonus[0].exp().sum()) - 2 == pytest.approx(1, abs=1e-5)
    ending = model.step(model.state_after("kaka loka"), "</s>")[0] * math.log(10)
    assert float(bonus[0, END]) == pytest.approx(ending, abs=1e-5)
    assert LogitsProcessor(model, tokenizer)(rows, scores.half()).dtype == torch.half


def test_an_assembly_takes_the_tokenizer_too(tokenizer):
    trained = lutlm.train(iter(LINES), None, "fast", tokenizer=tokenizer, epochs=1, progress=False)
    assert trained.tokenize("kaka totoka") == tokenizer.tokenize("kaka totoka")
    scores = LogitsProcessor(trained, tokenizer, 1)(
        torch.tensor([[END]]), torch.zeros(1, len(tokenizer))
    )
    first, probability = trained.top(trained.start(), 1)[0]
    assert scores[0, tokenizer.convert_tokens_to_ids(first)].exp() == pytest.approx(
        probability, 1e-4
    )


def test_misuse_is_put_into_words(tokenizer, model):
    with pytest.raises(lutlm.LutlmError, match="not trained over this tokenizer"):
        LogitsProcessor(estimate(LINES, 2), tokenizer)
    with pytest.raises(lutlm.LutlmError, match="weight"):
        LogitsProcessor(model, tokenizer, -1)
    with pytest.raises(lutlm.LutlmError, match="eos_token_id"):
        LogitsProcessor(model, hugging_face_tokenizer())
