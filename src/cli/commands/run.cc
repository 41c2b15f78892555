// twite run: from files to answers.
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "cli/input/feed.h"
#include "cli/output/formats.h"
#include "cli/progress.h"
#include "io/draw.h"
#include "io/file.h"
#include "io/npy.h"

namespace twite::cli {
namespace {

struct RunOptions {
  std::string model;
  SessionOptions session;
  InputOptions inputs;
  AnswerOptions answer;
  std::string save;
  std::string draw;
  bool json = false;
  bool csv = false;
};

// All are encoded first, so that one which cannot be saved leaves no partial set.
void SaveOutputs(Session& session, const std::string& folder) {
  io::FileNamer namer;
  std::vector<std::pair<std::string, std::string>> files;
  for (int i = 0; i < session.result_count(); ++i) {
    files.emplace_back(Format("{}/{}.npy", folder, namer.Name(session.result_name(i))),
                       io::EncodeNpy(session.ReadResult(i)));
  }
  for (const auto& [path, contents] : files) io::WriteFile(path, contents);
}

void DrawDetections(const io::Image& source, const std::vector<Detection>& detections,
                    const std::string& path) {
  io::Image image = io::ToRgb(source);
  // The surest goes on top.
  for (auto found = detections.rbegin(); found != detections.rend(); ++found) {
    const io::Rectangle box = {static_cast<int>(found->left), static_cast<int>(found->top),
                               static_cast<int>(found->right), static_cast<int>(found->bottom)};
    io::DrawLabelledBox(image, box, Format("{} {:.2f}", DisplayName(*found), found->score),
                        found->index);
  }
  io::WriteFile(path, io::EncodeImage(image, io::LowerCaseExtension(path)));
}

class Runner {
 public:
  explicit Runner(const RunOptions& options)
      : options_(options),
        session_(LoadModel(options.model, options.session), options.session),
        reader_(session_, options.answer),
        samples_(ListSamples(session_, options.inputs)),
        progress_(samples_.list.size()) {
    if (!options.draw.empty() && !IsDetector(session_)) {
      BadArgument("--draw needs a model that ends in TFLite_Detection_PostProcess");
    }
  }

  // One bad file does not stop a batch, but gives it the exit code.
  ExitCode RunAll() {
    if (options_.csv) PrintCsvHeader();
    ExitCode exit_code = ExitCode::kSuccess;
    for (const Sample& sample : samples_.list) {
      try {
        RunOne(sample);
      } catch (const MissingOption&) {
        throw;
      } catch (const Error& error) {
        if (!samples_.batch || IsModelFault(error.code())) throw;
        exit_code = ReportSkipped(sample, {error.code(), error.what()});
      }
      progress_.Advance();
    }
    return exit_code;
  }

 private:
  static bool IsModelFault(StatusCode code) {
    return code == StatusCode::kInvalidModel || code == StatusCode::kUnsupported;
  }

  void RunOne(const Sample& sample) {
    const Fed fed = Feed(session_, sample, options_.inputs);
    if (!options_.inputs.keep_state) ThrowIfFailed(session_.instance.ResetState());
    ThrowIfFailed(session_.instance.Run());
    const Answer answer = reader_.Read(fed.picture ? &*fed.picture : nullptr);

    const std::string below = samples_.batch ? '/' + namer_.Name(sample.short_name) : "";
    if (!options_.save.empty()) SaveOutputs(session_, options_.save + below);
    if (!options_.draw.empty() && answer.detections) {
      if (!fed.picture) BadArgument("--draw needs an image, but '{}' is none", sample.name);
      DrawDetections(fed.picture->image, *answer.detections,
                     samples_.batch ? options_.draw + below + ".png" : options_.draw);
    }

    progress_.Hide();
    for (const std::string& note : fed.notes) Tell("note", note);
    if (options_.json) {
      Print(ToJson(sample.name, answer));
    } else if (options_.csv) {
      PrintCsv(sample.name, answer);
    } else {
      PrintText(samples_.batch ? sample.name : "", answer);
    }
  }

  ExitCode ReportSkipped(const Sample& sample, const Status& failure) {
    progress_.Hide();
    if (options_.json) Print(Json::Object({{"input", sample.name}, {"error", ToJson(failure)}}));
    if (options_.csv) PrintCsv(sample.name, failure);
    return ReportFailure(failure, false);
  }

  const RunOptions& options_;
  Session session_;
  AnswerReader reader_;
  Samples samples_;
  ProgressBar progress_;
  io::FileNamer namer_;
};

ExitCode Run(const RunOptions& options) {
  if (options.json && options.csv) BadArgument("choose one of --json and --csv");
  return Runner(options).RunAll();
}

}  // namespace

void AddRunCommand(CommandLine& line) {
  auto [options, flags] = line.Add(
      Run, {.name = "run",
            .summary = "Run a model on images, sounds or tensors",
            .examples = {"twite run classifier.tflite bird.jpg --labels labels.txt",
                         "twite run float_model.tflite photos/ --range -1,1 --csv > results.csv",
                         "twite run detector.tflite street.jpg --draw boxes.png",
                         "twite run model.tflite frame=x.npy state=h.npy --save outputs/"}});
  flags.Required("MODEL", options.model, "The .tflite file");
  AddInputFlags(flags, options.inputs);
  AddSessionFlags(flags, options.session);
  AddBackendFlag(flags, options.session);
  AddThreadsFlag(flags, options.session);
  AddKeepStateFlag(flags, options.inputs);
  flags.Group("Results");
  AddTensorFlag(flags, options.session);
  flags.Text("--labels FILE", options.answer.labels,
             "Class names, one to a line, in place of any that the model carries");
  flags.Number("--top N", options.answer.top, {1, INT32_MAX}, "How many classes to show");
  flags.Number("--threshold SCORE", options.answer.threshold, {0, 1},
               "The lowest score of a detection to show");
  flags.Text("--draw FILE", options.draw,
             "Save the image with its detections drawn on it; a folder, if there are many inputs");
  flags.Text("--save DIR", options.save, "Save each output as a .npy file");
  flags.JsonSwitch(options.json);
  flags.Switch("--csv", options.csv, "Print CSV in place of text");
}

}  // namespace twite::cli
