package pods

import (
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A life is the truth about a container, by the API server's clock, and the pod that shows it.
type life struct {
	pod *corev1.Pod
	via source.Via
	// read is when the source had the content that the container got.
	read time.Time
}

// delay is often less than a second, so that many events share one.
func delay(r *rand.Rand) time.Duration {
	longest := []time.Duration{time.Millisecond, time.Second, 3 * time.Second, 20 * time.Second, 5 * time.Minute}
	return time.Duration(r.Int64N(int64(longest[r.IntN(len(longest))])))
}

func drawLife(r *rand.Rand) life {
	const mostSkew = time.Duration(Skew) * time.Second
	skew := []time.Duration{-mostSkew, mostSkew, time.Duration(r.Int64N(int64(2*mostSkew))) - mostSkew}[r.IntN(3)]
	birth := time.Unix(created, r.Int64N(int64(time.Second)))
	now := birth
	// next lets time pass, and reads the node's clock.
	next := func() int64 {
		now = now.Add(delay(r))
		return now.Add(skew).Unix()
	}

	options := []option{accepted(next())}
	var last corev1.ContainerState
	if r.IntN(2) == 0 {
		last = ran(next(), next())
	}
	next()
	l := life{via: source.Env, read: now}
	switch r.IntN(4) {
	case 0:
		options = append(options, app(waiting, last))
	case 1:
		options = append(options, initContainer("", ran(next(), next()), last), func(pod *corev1.Pod) {
			pod.Spec.Containers = nil
		})
	case 2:
		age := time.Duration(r.Int64N(int64(refreshPeriod) * int64(time.Second)))
		l.via, l.read = source.SubPath, now.Add(-min(age, now.Sub(birth)))
		options = append(options, mounting("key"), app(running(next()), last))
	default:
		options = append(options, app(running(next()), last))
	}
	if next(); r.IntN(4) > 0 {
		options = append(options, reported(now.Unix()))
	}
	l.pod = newPod(options...)
	return l
}

func TestVerdictsAreTrueWithWholeSecondsAndSkew(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0)) //nolint:gosec // The cases must be the same on each run.
	counts := map[Verdict]int{}
	for range 50_000 {
		l := drawLife(r)
		// The source had other content from one moment to another, near the read.
		from := l.read.Add(delay(r)).Add(-delay(r))
		until := from.Add(delay(r))
		history := History{Doubtful: period(api.SecondOf(from), api.SecondAfter(until))}
		if api.SecondAfter(from) < api.SecondOf(until) {
			history.Other = period(api.SecondAfter(from), api.SecondOf(until))
		}

		readOther := !l.read.Before(from) && l.read.Before(until)
		verdict := Of(l.pod).Judge(useOfDB(l.via), history)
		counts[verdict]++
		if readOther && verdict == Fresh || !readOther && verdict == Stale {
			t.Fatalf("a read at %v is %s, with other content from %v until %v: %+v\n%+v",
				l.read, verdict, from, until, Of(l.pod).Containers, l.pod.Status)
		}
	}
	// To doubt everything would be true too.
	if counts[Fresh] < 1000 || counts[Stale] < 100 {
		t.Errorf("too few verdicts are certain: %v", counts)
	}
}
