package e2e

import (
	"fmt"
	"testing"
)

// A record is the content of the annotation restamp.io/sources.
type record struct {
	Version  int     `json:"v"`
	Key      string  `json:"key"`
	Starting bool    `json:"starting,omitempty"`
	Sources  []entry `json:"sources"`
}

type entry struct {
	Ref             string `json:"ref"`
	Keys            string `json:"keys,omitempty"`
	Digest          string `json:"digest,omitempty"`
	Watch           string `json:"watch,omitempty"`
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"rv,omitempty"`
}

// of returns the source's entry, which is zero if there is none.
func (r record) of(s *source) entry {
	for _, e := range r.Sources {
		if e.Ref == s.ref() {
			return e
		}
	}
	return entry{}
}

// record is zero if the workload has none.
func (m *manifest) record(t *testing.T) record {
	t.Helper()
	text, ok := m.Annotations[recordKey]
	if !ok {
		return record{}
	}
	return fromJSON[record](t, []byte(text))
}

func (w *workload) record() record {
	w.ns.t.Helper()
	return w.live().record(w.ns.t)
}

// recorded tells whether the record has each source at the version last saved.
func (w *workload) recorded(sources ...*source) error {
	r := w.record()
	for _, s := range sources {
		e := r.of(s)
		if e.Digest == "" || e.UID != string(s.saved.GetUID()) || e.ResourceVersion != s.saved.GetResourceVersion() {
			return fmt.Errorf("%v has recorded %+v, want %s with uid %s at version %s",
				w, e, s.ref(), s.saved.GetUID(), s.saved.GetResourceVersion())
		}
	}
	return nil
}

func (w *workload) awaitRecorded(sources ...*source) {
	w.ns.t.Helper()
	eventually(w.ns.t, func() error { return w.recorded(sources...) })
}

// rewriteRecord stores an altered record, which only works while the webhook is out of reach.
func (w *workload) rewriteRecord(alter func(*record)) {
	t := w.ns.t
	t.Helper()
	r := w.record()
	alter(&r)
	text := string(toJSON(t, r))
	if got := w.edit(annotation(recordKey, text)).Annotations[recordKey]; got != text {
		t.Fatalf("%v has the record %s, want %s", w, got, text)
	}
}

func (w *workload) awaitKeyOtherThan(old string) {
	w.ns.t.Helper()
	eventually(w.ns.t, func() error {
		if key := w.record().Key; key == old || key == "" {
			return fmt.Errorf("%v is recorded under the key %q, want a new one", w, key)
		}
		return nil
	})
}
