// Adds a lutlm model's costs to Kaldi's lattices, through the FST of `lutlm_fst.h`. Take the first
// pass's costs away before, as for Kaldi's own rescoring:
//
//   make example-kaldi
//   lattice-lmrescore --lm-scale=-1 ark:in.lats "fstproject --project_type=output G.fst |" ark:- |
//     build/example-kaldi/lattice-lmrescore-lutlm news.lutlm words.txt ark:- ark:rescored.lats
//
// Recurrent states seldom merge, so it prunes as it composes. Each path that it keeps has its exact
// cost, which the make target checks against scoring the paths one by one.
#include <lat/compose-lattice-pruned.h>
#include <lat/kaldi-lattice.h>
#include <lat/lattice-functions.h>
#include <util/common-utils.h>

#include <memory>

#include "lutlm_fst.h"

int main(int count, char** arguments) try {
  kaldi::ParseOptions options(
      "Adds a lutlm model's costs to lattices. Take the first pass's away before, with\n"
      "lattice-lmrescore --lm-scale=-1.\n"
      "Usage: lattice-lmrescore-lutlm [options] <model> <words.txt> <lattices-in> "
      "<lattices-out>\n");
  kaldi::BaseFloat lm_scale = 1, acoustic_scale = 0.1f;
  kaldi::ComposeLatticePrunedOptions pruning;
  options.Register("lm-scale", &lm_scale, "The factor on the model's costs");
  options.Register("acoustic-scale", &acoustic_scale, "The factor on acoustic costs, for pruning");
  pruning.Register(&options);
  options.Read(count, arguments);
  if (options.NumArgs() != 4 || acoustic_scale <= 0) return options.PrintUsage(), 1;

  char error[512];
  const std::unique_ptr<lutlm_model, decltype(&lutlm_close)> model(
      lutlm_open(options.GetArg(1).c_str(), error, sizeof error), lutlm_close);
  if (!model) KALDI_ERR << error;
  if (const std::string unit = lutlm_unit(model.get()); unit != "word" && unit != "text")
    KALDI_ERR << "The model's unit is " << unit << "; give a model of words.";
  const std::unique_ptr<fst::SymbolTable> words(fst::SymbolTable::ReadText(options.GetArg(2)));
  if (!words) KALDI_ERR << options.GetArg(2) << " is no symbol table; give words.txt.";

  kaldi::CompactLatticeWriter writer(options.GetArg(4));
  for (kaldi::SequentialCompactLatticeReader reader(options.GetArg(3)); !reader.Done();
       reader.Next()) {
    kaldi::CompactLattice lattice = reader.Value(), rescored;
    fst::ScaleLattice(fst::AcousticLatticeScale(acoustic_scale), &lattice);
    kaldi::TopSortCompactLatticeIfNeeded(&lattice);
    LutlmFst costs(model.get(), *words);
    fst::ScaleDeterministicOnDemandFst scaled(lm_scale, &costs);
    // Recurrent states seldom merge, so composing without pruning can take exponential time.
    kaldi::ComposeCompactLatticePruned(pruning, lattice, &scaled, &rescored);
    fst::ScaleLattice(fst::AcousticLatticeScale(1 / acoustic_scale), &rescored);
    if (rescored.NumStates())
      writer.Write(reader.Key(), rescored);
    else
      KALDI_WARN << "The model allows no path of " << reader.Key() << ", so it is left out.";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
