#pragma once

namespace seam::detail {

template <class Node>
struct list_links {
  const void* list = nullptr;
  Node* previous = nullptr;
  Node* next = nullptr;
};

/// A doubly linked list through the member `Links` of nodes that live elsewhere.
template <class Node, list_links<Node> Node::* Links>
class intrusive_list {
 public:
  intrusive_list() = default;
  intrusive_list(const intrusive_list&) = delete;
  intrusive_list& operator=(const intrusive_list&) = delete;

  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  [[nodiscard]] Node* front() const noexcept { return first_; }
  [[nodiscard]] Node* back() const noexcept { return last_; }

  void push(Node& node) noexcept {
    node.*Links = {this, last_, nullptr};
    (last_ != nullptr ? (last_->*Links).next : first_) = &node;
    last_ = &node;
  }

  Node* pop() noexcept {
    Node* oldest = first_;
    if (oldest != nullptr) remove(*oldest);
    return oldest;
  }

  /// Returns false if `node` is not in this list.
  bool remove(Node& node) noexcept {
    list_links<Node>& links = node.*Links;
    if (links.list != this) return false;
    (links.previous != nullptr ? (links.previous->*Links).next : first_) = links.next;
    (links.next != nullptr ? (links.next->*Links).previous : last_) = links.previous;
    links.list = nullptr;
    return true;
  }

 private:
  Node* first_ = nullptr;
  Node* last_ = nullptr;
};

}  // namespace seam::detail
