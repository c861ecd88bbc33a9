#pragma once

#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith {

// Each draws a run, ended or not, from what the knowledge base holds. An unknown run is an InputError.

/// One HTML file that needs no network and runs no script.
void write_report(const KnowledgeBase& knowledge, const RunId& run, const Path& file);

/// A short one, to paste into a pull request.
[[nodiscard]] std::string markdown_report(const KnowledgeBase& knowledge, const RunId& run);

}  // namespace warpsmith
