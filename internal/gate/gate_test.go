package gate

import (
	"cmp"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

var mondayNoon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func TestHoldsAndWindows(t *testing.T) {
	const open, closed = "Mon", "Tue"
	held := func(until string) settings {
		return settings{api.HoldAnnotation: "true", api.HoldUntilAnnotation: until}
	}
	for name, test := range map[string]struct {
		rules []settings
		want  api.Wait
		until string
	}{
		"nothing in the way":         {},
		"a hold anywhere holds":      {rules: []settings{{api.HoldAnnotation: "false"}, {}, {api.HoldAnnotation: "Yes"}}, want: api.WaitHold},
		"an unreadable hold holds":   {rules: []settings{{api.HoldAnnotation: "ture"}}, want: api.WaitHold},
		"a hold runs out":            {rules: []settings{held("2027-01-04T12:00:00Z")}},
		"the longest hold counts":    {[]settings{held("2027-01-04"), held("2027-01-06"), held("2027-01-05")}, api.WaitHold, "2027-01-07"},
		"one with no end is longest": {rules: []settings{held(""), held("2027-01-06")}, want: api.WaitHold},
		"the nearest window opens":   {rules: []settings{{}, {api.WindowAnnotation: open}, {api.WindowAnnotation: closed}}},
		"the nearest window closes":  {[]settings{{api.WindowAnnotation: closed}, {api.WindowAnnotation: open}}, api.WaitWindow, "2027-01-05"},
		"an unreadable window holds": {rules: []settings{{api.WindowAnnotation: "nights"}}, want: api.WaitWindow},
	} {
		in := Input{Now: mondayNoon}
		for _, annotations := range test.rules {
			in.Rules = append(in.Rules, setting.NamespaceRule(&metav1.ObjectMeta{Annotations: annotations}))
		}
		until, _ := time.Parse(time.DateOnly, test.until)
		if got := Check(in); got.Reason != test.want || !got.Until.Equal(until) {
			t.Errorf("%s: got %+v, want %q until %v", name, got, test.want, until)
		}
	}
}

type settings = map[string]string

func TestFlapping(t *testing.T) {
	c := Input{Now: mondayNoon, MinInterval: 30 * time.Second}
	waits := func(rollouts int) (seconds []int) {
		for range rollouts {
			asked := c.Now
			if wait := Check(c); wait.Reason == api.WaitFlapping {
				c.Now = wait.Until
			}
			seconds = append(seconds, int(c.Now.Sub(asked).Seconds()))
			c.Record = &api.Record{Rollout: &api.Rollout{At: c.Now, Streak: c.NextStreak()}}
		}
		return seconds
	}
	if got, want := waits(13), []int{0, 0, 0, 0, 0, 30, 60, 120, 240, 480, 600, 600, 600}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	c.Now = c.Now.Add(15 * time.Minute)
	if got, want := waits(6), []int{0, 0, 0, 0, 0, 30}; !slices.Equal(got, want) {
		t.Errorf("after quiet: got %v, want %v", got, want)
	}
	c.MinInterval = 0
	if got := waits(9); slices.Max(got) != 0 {
		t.Errorf("turned off: got %v", got)
	}
}

func TestOrderOfTheGates(t *testing.T) {
	held := []setting.Rule{setting.NamespaceRule(&metav1.ObjectMeta{Annotations: settings{api.HoldAnnotation: "true"}})}
	ordered := func(Input) Wait { return Wait{Reason: api.WaitOrder} }
	for want, in := range map[api.Wait]Input{
		api.WaitHold:   {Rules: held, DryRun: true},
		api.WaitDryRun: {DryRun: true},
		api.WaitOrder:  {},
	} {
		if got := cmp.Or(Check(in), First(in, []Gate{ordered})).Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEachWaitHasItsOwnWords(t *testing.T) {
	unknown := Wait{Reason: "from a later release"}
	for _, reason := range api.Waits() {
		wait := Wait{Reason: reason}
		vague := wait.Summary("", "") == unknown.Summary("", "") || wait.Explanation("", "") == unknown.Explanation("", "")
		if vague && reason != api.WaitError {
			t.Errorf("%s has no words", reason)
		}
	}
}
