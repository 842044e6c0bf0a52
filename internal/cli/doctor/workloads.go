package doctor

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// checkWorkloads has the checks that need a listing of the workloads.
func checkWorkloads(
	ctx context.Context, reader *cluster.Reader, installations []*inspect.Installation, namespace string,
) []inspect.Check {
	var d inspect.Diagnosis
	s, err := takeSurvey(ctx, reader, namespace)
	if err != nil {
		for _, name := range []string{"overlap", "records", "peers", "leftovers", "holds"} {
			d.Add(name, inspect.Unchecked.Checkf("listing workloads: %s", cluster.Why(err)))
		}
		return d.Checks
	}
	d.Add("overlap", s.checkOverlap(ctx, reader, installations)...)
	d.Add("records", s.checkRecords())
	d.Add("peers", s.checkPeers(installations)...)
	d.Add("leftovers", s.checkLeftovers()...)
	return append(d.Checks, checkHolds(ctx, reader, s.namespace)...)
}

// A survey is what one pass over the workloads finds.
type survey struct {
	// Peers are looked for in searched, and all else in namespace. Empty is all.
	namespace, searched string

	optedIn    int
	unrecorded []inspect.Name
	// contested lists workloads under the names of the installations that share them.
	contested map[string][]inspect.Name
	peers     []inspect.RunningPeer
	leftovers []inspect.Leftover
}

// takeSurvey looks everywhere if it may, since a peer seldom lives beside what it rolls.
func takeSurvey(ctx context.Context, reader *cluster.Reader, namespace string) (*survey, error) {
	everywhere := &survey{namespace: namespace, searched: metav1.NamespaceAll}
	err := everywhere.take(ctx, reader)
	if !apierrors.IsForbidden(err) {
		return everywhere, err
	}
	reader.Unchecked.Addf("workloads, Reloader and Wave outside namespace %s: %s", reader.Home, cluster.Why(err))
	atHome := &survey{namespace: reader.Home, searched: reader.Home}
	return atHome, atHome.take(ctx, reader)
}

func (s *survey) take(ctx context.Context, reader *cluster.Reader) error {
	s.contested = map[string][]inspect.Name{}
	return reader.EachWorkload(ctx, s.searched, func(o *workload.Object) {
		if peer, found := inspect.PeerIn(o); found {
			s.peers = append(s.peers, peer)
		}
		if s.namespace == "" || s.namespace == o.Metadata.Namespace {
			s.add(reader.Standing(ctx, o))
		}
	})
}

func (s *survey) add(w inspect.Standing) {
	s.leftovers = append(s.leftovers, inspect.LeftoversOf(w.Object)...)
	if w.Enrolment() != workload.In {
		return
	}
	s.optedIn++
	if w.View.Record == nil {
		s.unrecorded = append(s.unrecorded, w.Name())
	}
	if len(w.Claimants) > 1 {
		rivals := inspect.JoinInstallations(w.Claimants...)
		s.contested[rivals] = append(s.contested[rivals], w.Name())
	}
}

// checkRecords is the one sign of life that needs no right beyond the workloads.
func (s *survey) checkRecords() inspect.Check {
	switch {
	case s.optedIn == 0:
		return inspect.OK.Checkf("no workload has opted in %s", inspect.Within(s.namespace))
	case len(s.unrecorded) == 0:
		return inspect.OK.Checkf("every opted-in workload %s has a record (%d)", inspect.Within(s.namespace), s.optedIn)
	}
	names := inspect.JoinNames(s.unrecorded, s.namespace)
	explainFirst := inspect.Restamp(s.unrecorded[0], "explain")
	return inspect.Warning.Checkf("opted in, but without a record: %s", names).MendedBy(explainFirst)
}

// checkHolds warns of each hold, and of pins that have yet to take effect, since nothing else shows either.
func checkHolds(ctx context.Context, reader *cluster.Reader, namespace string) []inspect.Check {
	var d inspect.Diagnosis
	status, err := reader.Status(ctx, cluster.Selection{Namespace: namespace, Labels: labels.Everything()})
	if err != nil {
		d.Add("holds", inspect.Unchecked.Checkf("%s", cluster.Why(err)))
		return d.Checks
	}
	if len(status.Holds) == 0 {
		d.Add("holds", inspect.OK.Checkf("no hold is in force %s", inspect.Within(namespace)))
	}
	for _, hold := range status.Holds {
		release := inspect.Restamp(hold.Name, "release")
		d.Add("holds", inspect.Warning.Checkf("%s %s", hold.Qualified(), hold.Effect()).MendedBy(release))
	}
	for _, w := range status.Workloads {
		for _, trouble := range w.Troubles {
			if trouble.Reason == inspect.ReasonPinPending {
				d.Add("pins", inspect.Warning.Checkf("%s: %s", w.Qualified(), advice.NotArmed).MendedBy(trouble.Command))
			}
		}
	}
	for _, complaint := range status.Warnings {
		d.Add("settings", inspect.Warning.Checkf("%s", complaint))
	}
	return d.Checks
}
