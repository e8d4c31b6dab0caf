#pragma once

#include "quantscope/schemes/grouped/element.hpp"

namespace quantscope {

std::unique_ptr<Element> castElement(const Scheme& scheme);
std::unique_ptr<Element> minifloatElement(const Scheme& scheme);
std::unique_ptr<Element> microscalingElement(const Scheme& scheme);
std::unique_ptr<Element> nvfp4Element(const Scheme& scheme);
std::unique_ptr<Element> nf4Element(const Scheme& scheme);

}  // namespace quantscope
