#pragma once

#include "tuner/model/spec/buffer.hpp"

namespace lt {

// "texture" or "surface"
inline std::string_view kind_of(const TextureRule& rule) { return rule.is_surface ? "surface" : "texture"; }

// Where a spec names none: a plain row is read with tex1Dfetch, and all else goes through the sampler.
Resource usual_resource(const Texture& texture);

// The texture or surface over `elements` of `number`. Refuses one that no GPU could make.
Texture texture_of(const Bindings& scope, const ArgumentBinding& binding, const NumberType& number,
                   std::int64_t elements);

}  // namespace lt
