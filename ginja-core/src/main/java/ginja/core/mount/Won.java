package ginja.core.mount;

import java.util.List;

/** An election that was won. */
record Won(Term term, List<Seat> seats) {}
