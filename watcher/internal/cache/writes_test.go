package cache

import (
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

func TestVersionCountsOnlyIfItStoodForASecond(t *testing.T) {
	now := time.Unix(1000, 0)
	first := Write{Since: 1000, first: 1000, last: 1000, seen: now}
	for name, test := range map[string]struct {
		next Write
		want bool
	}{
		"two writes in a row":                {Write{Since: 1000, first: 1000, last: 1000, seen: now.Add(time.Millisecond)}, false},
		"across the turn of a second":        {Write{Since: 1001, first: 1001, last: 1001, seen: now.Add(time.Millisecond)}, false},
		"a second apart":                     {Write{Since: 1001, first: 1001, last: 1001, seen: now.Add(time.Second)}, true},
		"delivered together, but not recent": {Write{Since: 1002, first: 1002, last: 1002, seen: now}, true},
	} {
		got := Writes{first}.Add(test.next)
		if len(got) != 1 || got[0].Uncompared != test.want || got[0].Since != first.Since {
			t.Errorf("%s: got %+v, want uncompared: %t", name, got, test.want)
		}
	}
}

func TestDeletionHidesNothingFromPodsThatRequireTheSource(t *testing.T) {
	now := time.Now()
	old := source.Meta{Version: api.Version{UID: "old"}, Written: now.Add(-time.Hour)}
	created := source.Meta{Version: api.Version{UID: "new"}, Written: now, Untouched: true}
	rewritten := source.Meta{Version: created.Version, Written: now.Add(2 * time.Second)}
	var deleted source.Meta

	for name, test := range map[string]struct {
		delivered []source.Meta
		read      source.Meta
		required  bool
		want      bool
	}{
		"created again":                 {[]source.Meta{deleted, created}, created, true, false},
		"and read before that event":    {[]source.Meta{deleted}, created, true, false},
		"an optional source":            {[]source.Meta{deleted, created}, created, false, true},
		"an optional one that was read": {[]source.Meta{deleted}, created, false, true},
		"written since its creation":    {[]source.Meta{deleted, created, rewritten}, rewritten, true, true},
		"which only the read has shown": {[]source.Meta{deleted}, rewritten, true, true},
	} {
		var writes Writes
		before := old
		for _, after := range test.delivered {
			writes = writes.Add(writeOf(api.Ref{}, before, after, time.Time{}))
			before = after
		}
		state := source.State{Use: source.Use{Gates: test.required}}
		state.Meta = test.read
		if got := writes[0].MayHide(state, now); got != test.want {
			t.Errorf("%s: got %t, want %t", name, got, test.want)
		}
	}
}

func TestListingHidesVersionsOnlyIfTheDataWasWrittenMeanwhile(t *testing.T) {
	closed := time.Unix(1000, 0)
	for written, want := range map[int64]bool{999: false, 1000: true} {
		got := writeOf(api.Ref{}, source.Meta{}, source.Meta{Written: time.Unix(written, 0)}, closed)
		if got.Uncompared != want || got.Since != 1000 {
			t.Errorf("written at %d: got %+v, want uncompared: %t", written, got, want)
		}
	}
}

func TestOrderOfASourceAndATemplate(t *testing.T) {
	for name, test := range map[string]struct {
		template uint64
		version  string
		written  int64
		want     source.Order
	}{
		"a later version":                     {50_000, "50001", 1000, source.AfterTemplate},
		"a close one from the same second":    {50_000, "49999", 1000, source.JustBeforeTemplate},
		"a close one from another second":     {50_000, "49999", 999, source.MaybeBeforeTemplate},
		"one that may be another counter's":   {50_000, "7", 1000, source.MaybeBeforeTemplate},
		"one that is no number":               {50_000, "abc", 1000, source.AfterTemplate},
		"a listed template, and the same age": {0, "49999", 1000, source.MaybeBeforeTemplate},
		"a listed template that is older":     {0, "49999", 1001, source.AfterTemplate},
	} {
		w := &Workload{View: &workload.View{Created: time.Unix(1, 0), SpecWritten: time.Unix(1000, 0)}, template: templateWrite{version: test.template}}
		meta := source.Meta{Version: api.Version{ResourceVersion: test.version}, Written: time.Unix(test.written, 0)}
		if got := w.OrderOf(meta); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
