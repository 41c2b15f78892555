#include "tflite/flex_options.h"

#include <flatbuffers/flexbuffers.h>

#include "tflite/helpers.h"

namespace twite::tflite {
namespace {

// Made by the FlatBuffers library. A double forces every slot to be 8 bytes wide.
SharedBytes Sample(bool wide) {
  flexbuffers::Builder builder;
  builder.Map([&] {
    builder.Int("count", -3);
    builder.UInt("count_more", 200);
    builder.Bool("flag", true);
    builder.IndirectFloat("scale", 0.5);
    builder.IndirectInt("huge", 1LL << 40);
    builder.String("text", "hello");
    builder.Null("nothing");
    const int32_t numbers[] = {1, -70000, 3};
    builder.Vector("typed", numbers, 3);
    builder.FixedTypedVector("pair", numbers, 2);
    builder.Vector("mixed", [&] {
      builder.Int(2);
      builder.Float(0.25);
    });
    builder.Map("inner", [&] { builder.Int("depth", 2); });
    if (wide) builder.Double("tenth", 0.1);
  });
  builder.Finish();
  return BytesOf(builder.GetBuffer());
}

void ReadAll(const SharedBytes& bytes) {
  const FlexOptions options(bytes.span());
  options.Int("count", 0);
  options.Float("scale", 0);
  EXPECT_LT(options.String("text", "").size(), bytes.size());
  for (const char* key : {"typed", "pair", "mixed"}) options.Floats(key);
  options.Map("inner").Int("depth");
}

TEST(FlexOptions, ReadsWhatTheLibraryWrites) {
  for (const bool wide : {false, true}) {
    const SharedBytes bytes = Sample(wide);
    const FlexOptions options(bytes.span());
    EXPECT_EQ(options.Int("count"), -3);
    EXPECT_EQ(options.Int("count_more", 1), 200);
    EXPECT_EQ(options.Float("count"), -3);
    EXPECT_EQ(options.Float("scale"), 0.5);
    EXPECT_EQ(options.Float("tenth", 7), wide ? 0.1F : 7);
    EXPECT_TRUE(options.Bool("flag"));
    EXPECT_EQ(options.String("text"), "hello");
    EXPECT_EQ(options.Ints("typed"), std::vector({1, -70000, 3}));
    EXPECT_EQ(options.Ints("pair"), std::vector({1, -70000}));
    EXPECT_EQ(options.Floats("mixed"), std::vector<float>({2, 0.25}));
    EXPECT_EQ(options.Map("inner").Int("depth"), 2);
    EXPECT_FALSE(options.Has("coun") || options.Has("nothing"));
  }
  EXPECT_EQ(FlexOptions(SharedBytes().span()).Int("count", 4), 4);
}

TEST(FlexOptions, NamesTheKeyAtFault) {
  const SharedBytes bytes = Sample(false);
  const FlexOptions options(bytes.span());
  EXPECT_TRUE(Mentions(Catch([&] { options.Int("other"); }), "\"other\" is missing"));
  EXPECT_TRUE(Mentions(Catch([&] { options.Int("text", 0); }), "\"text\" must be a number"));
  EXPECT_TRUE(Mentions(Catch([&] { options.Int("scale"); }), "\"scale\" is 0.5"));
  EXPECT_TRUE(Mentions(Catch([&] { options.Int("huge"); }), "32-bit integer"));
  EXPECT_TRUE(Mentions(Catch([&] { options.Ints("flag"); }), "must be a list"));
  EXPECT_TRUE(Mentions(Catch([&] { FlexOptions(BytesOf("raw struct").span()); }), "FlexBuffer"));
}

TEST(FlexOptions, SurvivesDamageToEachByte) {
  for (const bool wide : {false, true}) {
    const std::string sound(TextOf(Sample(wide).span()));
    for (size_t at = 0; at < sound.size(); ++at) {
      for (const char value : {'\0', '\1', '\x24', '\x7f', '\xff'}) {
        std::string bytes = sound;
        bytes[at] = value;
        const Status status = Catch([&] { ReadAll(BytesOf(bytes)); });
        EXPECT_TRUE(status.ok() || status.code() == StatusCode::kInvalidModel) << status.message();
      }
    }
  }
}

}  // namespace
}  // namespace twite::tflite
