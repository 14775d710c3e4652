#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <seam/shape/size.hpp>

namespace seam::detail {

/// What a `range_tree` keeps in each of its nodes.
template <class Node>
struct tree_links {
  Node* left = nullptr;
  Node* right = nullptr;
  std::size_t reach = 0;          // The highest end of a range in this subtree.
  std::size_t writers_reach = 0;  // The same, of the ranges that are written.
};

template <class Node>
concept range_node = requires(const Node& node) {
  { node.begin() } -> std::same_as<std::size_t>;
  { node.end() } -> std::same_as<std::size_t>;
  { node.writes() } -> std::same_as<bool>;
  { node.links } -> std::same_as<const tree_links<Node>&>;
};

/// A set of byte ranges, which may overlap. Each call takes logarithmic time, and as much again for
/// each range that it finds. The nodes are the caller's, so nothing here allocates.
///
/// It is an interval tree, balanced as a treap whose priorities are hashes of the nodes' addresses.
template <class Node>
class range_tree {
 public:
  [[nodiscard]] bool empty() const noexcept { return root_ == nullptr; }

  /// The node's range must stay as it is until it is erased.
  void insert(Node& added) noexcept {
    static_assert(range_node<Node>);
    root_ = insert(root_, added);
  }

  void erase(Node& removed) noexcept { root_ = erase(root_, removed); }

  /// Calls `visit(node)` for the ranges that overlap [begin, end), lowest first. With
  /// `writers_only` it skips those that are only read, and they cost nothing.
  template <std::invocable<Node&> Visit>
  void for_each_overlap(std::size_t begin, std::size_t end, bool writers_only, Visit visit) const {
    for_each_overlap(root_, {begin, end, writers_only}, visit);
  }

  /// Calls `visit(node)` for every range.
  template <std::invocable<Node&> Visit>
  void for_each(Visit visit) const {
    find([&](Node& each) { return visit(each), false; });
  }

  /// The lowest range that `accept` takes, or null. It may look at all of them.
  template <std::predicate<Node&> Accept>
  Node* find(Accept&& accept) const {
    return find(root_, accept);
  }

 private:
  struct query {
    std::size_t begin;
    std::size_t end;
    bool writers_only;
  };

  template <class Visit>
  static void for_each_overlap(Node* at, const query& wanted, Visit& visit) {
    for (; at != nullptr; at = at->links.right) {
      const std::size_t reach = wanted.writers_only ? at->links.writers_reach : at->links.reach;
      if (reach <= wanted.begin) return;
      for_each_overlap(at->links.left, wanted, visit);
      if (at->begin() >= wanted.end) return;
      if (at->end() > wanted.begin && (at->writes() || !wanted.writers_only)) visit(*at);
    }
  }

  template <class Accept>
  static Node* find(Node* at, Accept& accept) {
    for (; at != nullptr; at = at->links.right) {
      if (Node* const found = find(at->links.left, accept)) return found;
      if (accept(*at)) return at;
    }
    return nullptr;
  }

  static std::uint64_t priority(const Node& of) noexcept {
    std::uint64_t bits = address_of(&of);
    for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 32U)) * 0x9E3779B97F4A7C15U;
    return bits;
  }

  /// The link of `parent` under which `node` belongs.
  static Node*& side_for(const Node& node, Node& parent) noexcept {
    const bool before = node.begin() != parent.begin() ? node.begin() < parent.begin()
                                                       : address_of(&node) < address_of(&parent);
    return before ? parent.links.left : parent.links.right;
  }

  /// Brings a node up to date with its children.
  static Node* refreshed(Node& node) noexcept {
    tree_links<Node>& links = node.links;
    links.reach = node.end();
    links.writers_reach = node.writes() ? node.end() : 0;
    const Node* const children[] = {links.left, links.right};  // nvcc garbles a braced range here.
    for (const Node* const child : children) {
      if (child == nullptr) continue;
      links.reach = std::max(links.reach, child->links.reach);
      links.writers_reach = std::max(links.writers_reach, child->links.writers_reach);
    }
    return &node;
  }

  // The functions below return the new root of the subtree.

  static Node* insert(Node* at, Node& added) noexcept {
    if (at == nullptr) {
      added.links = {};
      return refreshed(added);
    }
    Node*& down = side_for(added, *at);
    down = insert(down, added);
    if (down != &added || priority(added) <= priority(*at)) return refreshed(*at);
    Node*& up = side_for(*at, added);
    down = up;
    up = refreshed(*at);
    return refreshed(added);
  }

  static Node* erase(Node* at, Node& removed) noexcept {
    if (at == &removed) return join(at->links.left, at->links.right);
    Node*& down = side_for(removed, *at);
    down = erase(down, removed);
    return refreshed(*at);
  }

  static Node* join(Node* low, Node* high) noexcept {
    if (low == nullptr || high == nullptr) return low != nullptr ? low : high;
    if (priority(*low) > priority(*high)) {
      low->links.right = join(low->links.right, high);
      return refreshed(*low);
    }
    high->links.left = join(low, high->links.left);
    return refreshed(*high);
  }

  Node* root_ = nullptr;
};

}  // namespace seam::detail
