#include "assembly/loading.h"

#include "assembly/feedback_engine.h"
#include "assembly/layout.h"
#include "assembly/tree_engine.h"

namespace lutlm {
namespace {

constexpr std::string_view kTreeTypes[] = {"context", "blend", "binary_tree"};
constexpr size_t kParts = kSliceRowBytes / kNibbleBytes;

bool is_tree_stage(const StoredStage& stage) {
  return std::count(std::begin(kTreeTypes), std::end(kTreeTypes), stage.type);
}

TreeArrays tree_arrays(const std::vector<StoredStage>& stages, size_t tokens) {
  require(std::equal(
              stages.begin(), stages.end(), std::begin(kTreeTypes), std::end(kTreeTypes),
              [](const StoredStage& stage, std::string_view type) { return stage.type == type; }),
          "a context, a blend and a binary tree come only together, in that order");
  const StoredStage &context = stages[0], &blend = stages[1], &tree = stages[2];
  require(context.name != blend.name && blend.name != tree.name && tree.name != context.name,
          "two stages have the same name");
  blend.require(blend.json["source"].text() == context.name, "it does not read the context");
  tree.require(tree.json["source"].text() == blend.name, "it does not read the machines");
  context.require(static_cast<size_t>(context.number("tokens", kMostTreeTokens)) == tokens,
                  "it differs from the vocabulary in size");

  const int machines = blend.width(blend.number("machines", kMostWidth));
  const size_t slices = whole_vectors(machines) / kSlice, nodes = tokens - 1;
  const View<int32_t> prefixes = context.array<int32_t>("prefixes", {kAnySize});
  const Array<uint8_t> rows =
      blend.array<uint8_t>("rows", {kAnyAboveZero, slices, kParts, kNibbleBytes});
  return {prefixes,
          context.array<int32_t>("last_tokens", {prefixes.size}),
          blend.array<int32_t>("context_rows", {tokens + prefixes.size}, 0, rows.shape[0] - 1.0),
          rows,
          {machines, tree.array<int32_t>("children", {nodes, 2}),
           tree.array<uint8_t>("byte_weights", {kAnySize, slices, kSlice}, 0, kHighestByteWeight),
           tree.array<uint8_t>("nibble_weights", {kAnySize, slices, kNibbleBytes}),
           tree.array<int32_t>("multipliers", {nodes}), tree.array<int16_t>("biases", {nodes})}};
}

}  // namespace

std::unique_ptr<AssemblyEngine> load_assembly(const Contents& contents,
                                              const Vocabulary& vocabulary, const Kernel& kernel) {
  const Json& description = contents.description;
  const bool carries = description.has("carries_state") && description["carries_state"].flag();
  std::vector<StoredStage> stored;
  for (const Json& stage : description["stages"].items())
    stored.emplace_back(stage, contents.arrays);
  for (const StoredStage& stage : stored)
    if (!is_tree_stage(stage) && !stages::is_known(stage.type))
      throw Refusal("The model has a stage of unknown type " + in_quotes(stage.type) +
                    "; upgrade lutlm.");
  if (std::any_of(stored.begin(), stored.end(), is_tree_stage))
    return std::make_unique<TreeEngine>(tree_arrays(stored, vocabulary.size()), vocabulary, kernel,
                                        carries);
  return std::make_unique<FeedbackEngine>(lay_out(stages::checked(stored, vocabulary.size())),
                                          vocabulary, kernel, carries);
}

}  // namespace lutlm
