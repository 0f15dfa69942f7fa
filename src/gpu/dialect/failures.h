// Reports to the host, in the layout of FailureReport. The first report of a run stands.

FUNCTION void write_report(CONTEXT uint kind, uint2 value, uint position, uint bound) {
  if (((reported_failures >> kind) & 1u) == 0u || read_word(mailbox, 0) != 0u) return;
  if (compare_and_swap(read_word(mailbox, 0), 0u, kind) != 0u) return;
  write_word(mailbox, 1, failure_site);
  write_word(mailbox, 2, value.x);
  write_word(mailbox, 3, value.y);
  write_word(mailbox, 4, position);
  write_word(mailbox, 5, bound);
}

#define report_failure(kind, value, position) \
  write_report(PASS TO_UINT(kind), UINT2(TO_UINT(value), TO_UINT(TO_INT(value) >> 31)), TO_UINT(position), 0u)
#define report_bad_index(index, position, size) write_report(PASS TO_UINT(FAILURE_BAD_INDEX), index, position, size)
#define failure_reported() (read_word(mailbox, 0) != 0u)
