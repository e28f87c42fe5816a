"""One thread's part in a fit, and the sharing of a large node's columns among threads."""

from libc.string cimport memcpy

from .choice cimport has_near_tie
from ..data.frame cimport renumber_borrowed
from ..support.memory cimport append, release
from .partition cimport partition_columns
from .search cimport search_columns
from ..data.state cimport CANDIDATES, N_SCRATCH, PROPOSALS, Candidate
from .surrogates cimport search_surrogates

cdef enum:
    # Waking the threads takes about as long as one of them needs for a third of this.
    MIN_SHARED_CELLS = 400_000


cdef int report(void* hand) except -1 with gil:
    cdef double share = (<Hand>hand).settled_weight / (<Hand>hand).job.root_weight
    (<Hand>hand).settled_weight = 0
    (<Hand>hand).progress.advance(share)
    return 0


cdef class Hand:
    """With a `team`, this hand leads it, and makes one helper of its own type for each thread."""

    def __init__(self, Job job not None, progress, team=None):
        self.job, self.progress, self.team = job, progress, team
        self.work.plan, self.work.report, self.work.reporter = &job.plan, report, <void*>self
        if team is not None:
            self.helpers = [type(self)(job, progress) for _ in range(team.size)]

    def __dealloc__(self):
        cdef int index
        for index in range(<int>N_SCRATCH):
            release(&self.work.scratch[index])

    cdef int do_columns(self, Chore chore, Columns columns) except -1 nogil:
        """Do a chore for the current node. This hand ends up with all the candidates."""
        cdef Py_ssize_t n_columns = columns.end - columns.first
        self.chore, self.columns = chore, columns
        if chore == SEARCH or chore == MIMIC:
            self.work.scratch[<int>CANDIDATES].size = self.work.scratch[<int>PROPOSALS].size = 0
        if (
            self.helpers is None
            or n_columns < 2
            or n_columns * self.work.site.task.n_rows < MIN_SHARED_CELLS
            or self.work.site.task.frame.owners != NULL
        ):
            return self.do_share(self, columns)
        with gil:
            self.share_out()
        if chore == SEARCH and has_near_tie(&self.work):
            # Each helper counted ties from its own best gain, and one thread would not have.
            self.work.scratch[<int>CANDIDATES].size = 0
            return self.do_share(self, columns)
        return 0

    cdef int do_share(self, Hand lead, Columns columns) except -1 nogil:
        if lead.chore == SEARCH:
            return search_columns(&self.work, columns)
        if lead.chore == MIMIC:
            return search_surrogates(&self.work, lead.primary, columns)
        if lead.chore == RENUMBER:
            return renumber_borrowed(&self.work, columns)
        return partition_columns(&self.work, lead.division, columns)

    def _help(self, Py_ssize_t index):
        cdef Hand helper = self.helpers[index]
        cdef Columns share = self.columns
        cdef Py_ssize_t count = share.end - share.first, n_helpers = len(self.helpers)
        share.first = self.columns.first + count * index // n_helpers
        share.end = self.columns.first + count * (index + 1) // n_helpers
        helper.work.site = self.work.site
        helper.work.scratch[<int>CANDIDATES].size = helper.work.scratch[<int>PROPOSALS].size = 0
        with nogil:
            helper.do_share(self, share)

    cdef int share_out(self) except -1:
        cdef Hand helper
        cdef Vector* found
        self.team.map(self._help, range(len(self.helpers)))
        for helper in self.helpers:
            found = &helper.work.scratch[<int>CANDIDATES]
            if found.size:
                memcpy(
                    append(&self.work.scratch[<int>CANDIDATES], found.size, sizeof(Candidate)),
                    found.data, found.size * sizeof(Candidate),
                )
        return 0
