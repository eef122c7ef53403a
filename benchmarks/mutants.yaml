# Why a mutant that survives has no test: a reason, and the changes that it is for.
# Write each change as `make mutants` prints it.

It changes a default or a first value that nothing reads, or that gives the same result.:
  - "backs_off.judge: '' -> None"
  - "contract.on_each_change: 0.0 -> 1.0"
  - "expression.record_until: () -> None"
  - "monotonic._sent: '' -> 'XXXX'"
  - "parting._acts: '' -> 'XXXX'"
  - "parting._unusual: '' -> 'XXXX'"
  - "quiesces.record_until: 1 -> 2"
  - "recreates._missing: 0 -> 1"
  - "recreates._missing: 0 -> None"
  - "recreates._missing: last_made.get(_role(gone), 0) -> last_made.get(_role(gone))"
  - "recreates._role: '' -> 'XXXX'"
  - "recreates._role: '' -> None"
  - "recreates._role: meta.get('namespace', '') -> meta.get('namespace')"
  - "unproved._download: '' -> 'XXXX'"

It changes the text that joins at most one piece, or that stands for a piece that is left out.:
  - "keeps_listening._violation: '' -> 'XXXX'"
  - "no_harmful_states._words: '' -> 'XXXX'"
  - "stays_up._exit: '' -> 'XXXX'"
  - "verdict._harness_doubts: '' -> 'XXXX'"

It moves the time 0 by a second, and no trial's work begins that early.:
  - "converges.record_until: 0.0 -> 1.0"
  - "quiesces._last_busy: 0.0 -> 1.0"
  - "quiesces.record_until: 0.0 -> 1.0"
  - "recreates._taken: 0.0 -> 1.0"
  - "stays_up._exit: 0.0 -> 1.0"

It differs only for a reply with the status 1, which HTTP does not have.:
  - "backs_off._runs_of_failures: 0 -> 1"
  - "no_duplicates.record_until: 0 -> 1"
  - "parting._occasion: 0 -> 1"
  - "waits._refused_write: 0 -> 1"
  - "waits.last_refusal: 0 -> 1"

It takes the time of a request for that of its reply or its change, or the other way round.:
  - "backs_off.judge: 0 -> 1"
  - "keeps_data._losses: 0 -> 1"
  - "no_duplicates._end_of: 0 -> 1"
  - "reports_trouble._keeps_failing: 0 -> 1"

It takes another baseline or repeat, or more of them, where they agree.:
  - "comparison._figures: 0 -> 1"
  - "comparison.refusals: 1 -> 2"
  - "converges._is_the_workloads: 1 -> 2"
  - "same_end_state._kept_the_edit: 0 -> 1"

It names a second object for a break that is reported either way.:
  - "converges._unmet: 1 -> 2"

It only costs time, or works out more than is used.:
  - "contract.no_such_object: 1 -> 2"
  - "contract.no_such_object: difflib.get_close_matches(subject, seen - {subject}, n=1, cutoff=0) -> difflib.get_close_matches(subject, seen - {subject}, cutoff=0)"
  - "no_duplicates._duplicates: len(changes) <= allowed -> len(changes) < allowed"
  - "parting._by_round: 1 -> 2"
  - "parting._unusual: 1 -> 2"
  - "quiesces._restless: 1 -> 2"
  - "quiesces._restless: 1 -> None"
  - "quiesces.crash_loop: 1 -> 2"
  - "quiesces.crash_loop: 1 -> None"
  - "quiesces.record_until: len(history.of(Request)) -> None"

It changes a name that is only told apart from others.:
  - "expression.lasting_fault_rule: 'applies' -> 'APPLIES'"
  - "expression.lasting_fault_rule: 'applies' -> 'XXappliesXX'"
  - "no_duplicates._owner: '{namespace}' -> 'XX{namespace}XX'"
  - "no_duplicates._owner: '{namespace}' -> '{NAMESPACE}'"
  - "quiesces._loads: sort -> None"
  - "unproved._made_progress: change.event == 'DELETED' -> change.event != 'DELETED'"

It says the same in another way, for every value that gets there.:
  - "authorship._request_for: 'inf' -> 'INF'"
  - "expression.judge: next(iter(self._resources.values())) -> None"
  - "expression.judge: resource -> None"
  - "monotonic._is_lower: '' -> 'XXXX'"
  - "no_duplicates._end_of: 'inf' -> 'INF'"
  - "no_duplicates._grouped: owner.partition -> owner.rpartition"
  - "no_harmful_states._children_when_ready: int(child.version) > int(ready.version) -> int(child.version) >= int(ready.version)"
  - "no_harmful_states._is_wrong: 0 < int(value) <= max(map(int, known)) -> 0 < int(value) < max(map(int, known))"
  - "parting._acts: ' ' -> None"
