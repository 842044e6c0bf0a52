package reload

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// second counts from the start of the reload, which is confirmed after 90.
func second(n int) time.Time { return time.Date(2030, 1, 1, 0, 0, n, 0, time.UTC) }

type podOption func(*pods.Pod)

func pod(options ...podOption) pods.Pod {
	use := source.Use{Ref: api.Ref{Namespace: "shop", Kind: api.ConfigMap, Name: "conf"}, Via: source.Volume}
	p := pods.Pod{Namespace: "shop", Ready: true, Containers: []pods.Container{{Uses: []source.Use{use}}}}
	p.Owner.UID = "owner"
	for _, edit := range append([]podOption{started(-100)}, options...) {
		edit(&p)
	}
	return p
}

func started(at int) podOption {
	return func(p *pods.Pod) {
		p.Containers[0].Variables = api.Period{From: api.SecondOf(second(at)), Until: api.SecondAfter(second(at))}
	}
}

func annotated(at int) podOption {
	return func(p *pods.Pod) {
		p.Reload = api.PodReload{Rollout: second(0), Confirms: at >= 90, WasReady: p.Ready, Annotated: second(at)}
	}
}

func called(at int) podOption {
	return func(p *pods.Pod) {
		annotated(at - 2)(p)
		p.Reload.Called = second(at)
	}
}

func failed(times int) podOption { return func(p *pods.Pod) { p.Reload.Failures = times } }

func refusing(p *pods.Pod)   { p.Reload.Failures, p.Reload.HTTPStatus = 1, 500 }
func unready(p *pods.Pod)    { p.Ready = false }
func notRunning(p *pods.Pod) { p.Containers[0].Variables.Until = 0 }
func orphan(p *pods.Pod)     { p.Owner.UID = "" }
func earlier(p *pods.Pod)    { p.Reload.Rollout = second(-500) }

func (s step) String() string {
	names := func(all []Pod) (text string) {
		for _, p := range all {
			text += p.Name
		}
		return text
	}
	switch {
	case s.complete:
		return "complete"
	case s.failed != nil:
		return "fail on " + s.failed.Name
	case s.abandoned != nil:
		return "abandon for " + s.abandoned.Name
	case len(s.annotate) > 0:
		return "annotate " + names(s.annotate)
	case len(s.call) > 0:
		return "call " + names(s.call)
	case s.next.IsZero():
		return "wait"
	default:
		return fmt.Sprint("wait until ", s.next.Sub(second(0)).Seconds())
	}
}

func TestNextStep(t *testing.T) {
	const trial = 10 * time.Second
	type all = []pods.Pod
	for name, tc := range map[string]struct {
		pods   all
		now    int
		result api.Result
		want   string
	}{
		"one goes first":                    {all{pod(), pod()}, 0, "", "annotate a"},
		"and that is a ready one":           {all{pod(unready), pod()}, 0, "", "annotate b"},
		"an earlier reload counts for none": {all{pod(called(95), earlier)}, 0, "", "annotate a"},
		"the kubelet gets a moment":         {all{pod(annotated(0)), pod()}, 1, "", "wait until 2"},
		"then comes the call":               {all{pod(annotated(0)), pod()}, 2, "", "call a"},
		"the first has to stay ready":       {all{pod(called(2)), pod()}, 5, "", "wait until 12"},
		"two follow":                        {all{pod(called(2)), pod(), pod(), pod()}, 12, "", "annotate bc"},
		"and then four":                     {all{pod(called(2)), pod(called(14)), pod(called(14)), pod(), pod(), pod(), pod(), pod()}, 14, "", "annotate defg"},
		"a new pod is not left out":         {all{pod(called(2)), pod(started(20))}, 30, "", "annotate b"},
		"the first round proves nothing":    {all{pod(called(2)), pod(called(14))}, 30, "", "wait until 90"},
		"so a second follows":               {all{pod(called(2)), pod(called(14))}, 90, "", "annotate a"},
		"even for a call that was late":     {all{pod(annotated(89))}, 92, "", "annotate a"},
		"and ends the reload":               {all{pod(called(92)), pod(called(104))}, 104, "", "complete"},
		"a pod from after that needs none":  {all{pod(called(92)), pod(started(95))}, 110, "", "complete"},
		"one that has not started waits":    {all{pod(notRunning)}, 10, "", "wait until 90"},
		"and then starts on the new files":  {all{pod(notRunning)}, 90, "", "complete"},
		"no pod, no wait":                   {nil, 0, "", "complete"},
		"an orphan is not touched":          {all{pod(orphan), pod()}, 0, "", "annotate b"},
		"a refusal stops it":                {all{pod(called(2), refusing), pod()}, 200, "", "fail on a"},
		"so does a pod that turns unready":  {all{pod(called(2), unready), pod()}, 20, "", "fail on a"},
		"or crashes":                        {all{pod(called(2), unready, notRunning), pod()}, 20, "", "fail on a"},
		"but not one that was unready":      {all{pod(unready, called(2), refusing)}, 4, "", "call a"},
		"a broken successor keeps it so":    {all{pod(unready, notRunning), pod()}, 100, api.ResultFailed, "wait"},
		"and a ready one lets it go on":     {all{pod(started(95)), pod()}, 100, api.ResultFailed, "annotate b"},
		"the pause between tries doubles":   {all{pod(called(10), failed(3)), pod()}, 12, "", "wait until 18"},
		"and the tries are limited":         {all{pod(called(70), failed(6)), pod()}, 71, "", "abandon for a"},
	} {
		for i := range tc.pods {
			tc.pods[i].Name = string(rune('a' + i))
		}
		rollout := api.Rollout{At: second(0), For: []string{"configmap/conf"}, Result: tc.result, Reload: &api.Reload{ConfirmAfter: second(90)}}
		if got := nextStep(Survey(tc.pods, rollout), rollout, trial, second(tc.now)).String(); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestHungAppsLeaveRoomForOtherNamespaces(t *testing.T) {
	c := NewCaller(nil, nil, nil)
	entered := 0
	for i := range 100 {
		if c.enter(workload.ID{Namespace: "hung", Name: strings.Repeat("a", i)}) {
			entered++
		}
	}
	if other := c.enter(workload.ID{Namespace: "shop"}); entered != batchesPerNamespace || !other {
		t.Errorf("one namespace has got %d places, and another has got one: %t", entered, other)
	}
}
