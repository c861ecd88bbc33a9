#pragma once

#include "harness/base/files.hpp"
#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith {

/// Draws a run, ended or not, as one HTML file that needs no network.
void write_report(const KnowledgeBase& knowledge, const RunId& run, const Path& file);

}  // namespace warpsmith
