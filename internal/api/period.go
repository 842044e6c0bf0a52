package api

import "time"

// A Second is a time in whole seconds since 1970. Kubernetes dates nothing more finely. Zero is no time.
type Second int64

// Beginning is earlier than anything in a cluster.
const Beginning Second = 1

// SecondOf is the start of the second that holds the time.
func SecondOf(t time.Time) Second {
	if t.IsZero() {
		return 0
	}
	return Second(t.Unix())
}

// SecondAfter is the end of that second.
func SecondAfter(t time.Time) Second {
	if t.IsZero() {
		return 0
	}
	return SecondOf(t) + 1
}

// Time is in UTC.
func (s Second) Time() time.Time { return time.Unix(int64(s), 0).UTC() }

func (s Second) String() string { return s.Time().Format(time.RFC3339) }

// A Period is a stretch of the API server's time. The zero value is empty.
type Period struct {
	From Second `json:"from"`
	// Until is the first second that is not part of it, or zero if it has not ended.
	Until Second `json:"until,omitempty"`
}

// Before is all the time up to a second. It is empty for zero.
func Before(until Second) Period {
	if until == 0 {
		return Period{}
	}
	return Period{From: Beginning, Until: until}
}

// Empty reports whether it holds no time.
func (p Period) Empty() bool { return p.From == 0 }

// Ongoing reports whether it has begun and not ended.
func (p Period) Ongoing() bool { return !p.Empty() && p.Until == 0 }

// Overlaps reports whether some time is in both.
func (p Period) Overlaps(other Period) bool {
	return !p.Empty() && !other.Empty() && p.endsAfter(other.From) && other.endsAfter(p.From)
}

// Within reports whether all of it is in the other.
func (p Period) Within(other Period) bool {
	return p.Overlaps(other) && p.From >= other.From && p.Until != 0 && other.endsAfter(p.Until-1)
}

// Join is the shortest period that holds both.
func (p Period) Join(other Period) Period {
	switch {
	case p.Empty():
		return other
	case other.Empty():
		return p
	case p.Until == 0, other.Until == 0:
		return Period{From: min(p.From, other.From)}
	}
	return Period{From: min(p.From, other.From), Until: max(p.Until, other.Until)}
}

func (p Period) endsAfter(s Second) bool { return p.Until == 0 || p.Until > s }
