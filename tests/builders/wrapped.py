"""Models as black boxes."""

import lutlm


def wrapped(model, counts=False):
    """With `counts`, a state also counts the tokens, so that none ever repeats."""
    return lutlm.from_functions(
        model.vocabulary,
        start=[model.start(), 0],
        advance=lambda state, token: [model.step(state[0], token)[1], state[1] + counts],
        distribution=lambda state: model.distribution(state[0]),
    )
