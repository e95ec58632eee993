/* liblutlm: scores text with a .lutlm model or a KenLM binary. C99; see docs/embedding.md.
 * The library exports only these functions, and later versions keep every one of them.
 *
 * A model never changes, so any number of threads may use one at once. Each needs 128 kB of stack.
 * No call prints, exits or throws. A call that fails gives NaN or -1, and lutlm_last_error() then
 * tells why.
 *
 * Scores are log10 probabilities. The default model's equal Python's bit for bit, on every
 * platform. Other models' are within 1e-4 for a sentence.
 *
 * Text is UTF-8, of `bytes` bytes, and needs no NUL. A stray byte is read as Windows-1252, as in
 * Python. A byte-order mark is the caller's to remove. The calls on lines apply the model's unit
 * and folding, which docs/text.md explains.
 */
#ifndef LUTLM_H
#define LUTLM_H

#include <stddef.h>
#include <stdint.h>

#ifndef LUTLM_API
#define LUTLM_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lutlm_model lutlm_model;

/* Such as "0.1.0". */
LUTLM_API const char *lutlm_version(void);
/* The cause and the remedy of the last failure on this thread. */
LUTLM_API const char *lutlm_last_error(void);

/* ---- Opening ----
 * Files of every format version open. Opening checks the checksum, and every size and index. A
 * KenLM binary or scorer has no checksum and is not read through, so a later call fails if it meets
 * damage there.
 *
 * For a .lutlm file of 256 kB or more, opening starts one thread for the checksum, which has ended
 * when the call returns. If the host allows no thread, opening only takes longer.
 *
 * LUTLM_KERNEL in the environment forces a kernel, such as "plain" or "avx2". */

/* On failure these give NULL, and write a message to `error` unless that is NULL.
 * The path is UTF-8 on Windows. An assembly is copied into memory. N-grams stay mapped, so that
 * processes share them; replace such a file only by renaming another over it. */
LUTLM_API lutlm_model *lutlm_open(const char *path, char *error, size_t error_size);
/* The data may be freed as soon as the call returns. */
LUTLM_API lutlm_model *lutlm_open_memory(const void *data, size_t bytes, char *error, size_t error_size);
/* It takes NULL too. */
LUTLM_API void lutlm_close(lutlm_model *model);

/* ---- Tokens ---- */

/* "word", "text", "char" or "subword". */
LUTLM_API const char *lutlm_unit(const lutlm_model *model);
/* The ids from 0 to this, less one, are the tokens that the model predicts. "</s>" is among them. */
LUTLM_API size_t lutlm_vocabulary_size(const lutlm_model *model);
/* The token, with a NUL after it, or NULL if no token has the id. `bytes` may be NULL. */
LUTLM_API const char *lutlm_token(const lutlm_model *model, int32_t id, size_t *bytes);
/* The token is not folded. A new one gets the id of "<unk>", or -1 if the model has none.
 * "<s>" gets the vocabulary's size. A step on that scores 0, and one on -1 minus infinity.
 * Neither changes the state. */
LUTLM_API int32_t lutlm_token_id(const lutlm_model *model, const char *token, size_t bytes);
/* Folds and cuts a line. It gives the number of tokens before "</s>", and writes as many of their
 * ids as there is room for. */
LUTLM_API ptrdiff_t lutlm_tokenize(const lutlm_model *model, const char *text, size_t bytes, int32_t *ids, size_t room);

/* ---- Lines ---- */

/* A line's score, from <s> through </s>. */
LUTLM_API double lutlm_score(const lutlm_model *model, const char *text, size_t bytes);
/* The same for each of many lines, and faster. It gives 0 on success. */
LUTLM_API int lutlm_score_batch(const lutlm_model *model, const char *const *texts, const size_t *bytes, size_t count, double *scores);
/* The score for spelling the line's unknown tokens. A filter adds it to the line's own. */
LUTLM_API double lutlm_score_spelling(const lutlm_model *model, const char *text, size_t bytes);

/* ---- States ----
 * A state is plain bytes at any alignment: copy, compare and hash them. It is for its own model
 * alone. Wrong bytes give a meaningless score, but do no other harm. Where a call writes `next`,
 * that may be `state` itself. */

LUTLM_API size_t lutlm_state_size(const lutlm_model *model);
/* The state after <s>. */
LUTLM_API void lutlm_start(const lutlm_model *model, void *state);
/* The token's score. "</s>" ends the sentence. It allocates nothing, and so leaves no message when
 * it gives NaN for an id that lutlm_token_id never gives. Damage in a KenLM file gives both.
 * It works on the stack. A feedback model that needs over 48 kB for that, as one with a softmax of
 * 12,000 tokens does, has one buffer for its steps instead, and threads take turns at it. */
LUTLM_API double lutlm_step(const lutlm_model *model, const void *state, int32_t token, void *next);
/* A whole beam, each state on its own token. next[i] may be states[i], but no other of the states.
 * It gives 0 on success. */
LUTLM_API int lutlm_step_batch(const lutlm_model *model, const void *const *states, const int32_t *tokens, size_t count, void *const *next, double *scores);
/* The total of several steps in a row, and faster. `next` may be NULL. */
LUTLM_API double lutlm_step_through(const lutlm_model *model, const void *state, const int32_t *tokens, size_t count, void *next);

/* ---- Predicting ----
 * These give probabilities, not their logarithms. */

/* Writes one for each token of the vocabulary. It gives 0 on success. */
LUTLM_API int lutlm_distribution(const lutlm_model *model, const void *state, double *probabilities);
/* Writes up to `count` of the likeliest tokens, likeliest first, and gives their number.
 * `probabilities` may be NULL. */
LUTLM_API ptrdiff_t lutlm_top(const lutlm_model *model, const void *state, size_t count, int32_t *ids, double *probabilities);
/* Draws a token. `uniform` is a random number of the caller's, from 0 to below 1. A `temperature`
 * of 1 leaves the distribution as it is, and a lower one favours the likely tokens. */
LUTLM_API int32_t lutlm_sample(const lutlm_model *model, const void *state, double temperature, double uniform);
/* Up to `count` whole words to continue a text, spelt as they would be typed there, likeliest
 * first. If the text ends inside a word, they are that word finished. It writes them one after
 * another, each with a NUL, and gives their number. It fails if they need over `room` bytes.
 * `probabilities` may be NULL. The first call sorts the vocabulary, so a keyboard should make one
 * as it starts. */
LUTLM_API ptrdiff_t lutlm_complete(const lutlm_model *model, const char *text, size_t bytes, size_t count, char *words, size_t room, double *probabilities);

#ifdef __cplusplus
}
#endif

#endif
