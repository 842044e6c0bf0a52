// Package migration is the report of restamp doctor --from. It compares what Reloader or Wave does
// with what restamp would do in its place, and needs no installation of restamp.
package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// A migration is a report in the making.
type migration struct {
	reader    *cluster.Reader
	peer      *peerSettings
	diagnosis *inspect.Diagnosis

	// consents are the namespaces that each source has been advised to allow.
	consents map[api.Ref][]string
	// discrepancies are those of each namespace's sources.
	discrepancies map[string][]discrepancy
	// served counts the workloads that the peer acts on, and differing those with a finding.
	served, differing int
}

// Report looks for the peer in a namespace, or in all, and then at every workload that it serves.
func Report(
	ctx context.Context, reader *cluster.Reader, peer inspect.Peer, namespace string,
) (*inspect.Diagnosis, error) {
	running, found, err := findPeer(ctx, reader, peer, namespace)
	if err != nil {
		return nil, err
	}
	settings, err := settingsOf(running)
	if err != nil {
		return nil, fmt.Errorf("reading the settings of %s: %w", running.Workload.Qualified(), err)
	}

	d := &inspect.Diagnosis{Format: inspect.Format, Values: &settings.values}
	d.Add("peers", found)
	for _, setting := range slices.Sorted(slices.Values(settings.unmatched)) {
		d.Add("flags", inspect.Warning.Checkf("%s", setting))
	}
	m := &migration{
		reader:        reader,
		peer:          settings,
		diagnosis:     d,
		consents:      map[api.Ref][]string{},
		discrepancies: map[string][]discrepancy{},
	}
	m.compareAll(ctx)
	const totals = "%s serves %d of the workloads that could be listed, and %d of those need a look"
	d.Add("workloads", inspect.OK.Checkf(totals, peer, m.served, m.differing))
	return d, nil
}

// findPeer gives a peer that does not run an empty container, which stands for its default flags.
func findPeer(
	ctx context.Context, reader *cluster.Reader, peer inspect.Peer, namespace string,
) (inspect.RunningPeer, inspect.Check, error) {
	running := inspect.RunningPeer{Peer: peer}
	var names []inspect.Name
	err := reader.EachWorkload(ctx, namespace, func(o *workload.Object) {
		if one, found := inspect.PeerIn(o); found && one.Peer == peer {
			running = one
			names = append(names, one.Workload)
		}
	})
	where := inspect.Within(namespace)
	switch {
	case err != nil:
		return running, inspect.Check{}, fmt.Errorf("looking for %s %s: %w", peer, where, err)
	case len(names) > 1:
		return running, inspect.Check{}, fmt.Errorf("%s runs as %s: choose one with -n", peer, inspect.JoinNames(names, ""))
	case len(names) == 0:
		const message = "%s does not run %s, so this report takes it to have its default flags"
		return running, inspect.Warning.Checkf(message, peer, where), nil
	default:
		return running, inspect.OK.Checkf("%s runs as %s", peer, running.Workload.Qualified()), nil
	}
}

func (m *migration) compareAll(ctx context.Context) {
	namespaces := m.peer.values.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	kinds := slices.DeleteFunc(m.reader.Kinds(), (*workload.Kind).RunsJobs)
	kinds = append(kinds, m.peer.jobKinds()...)
	for _, namespace := range namespaces {
		for _, kind := range kinds {
			err := m.reader.EachOfKind(ctx, kind, namespace, func(o *workload.Object) { m.compare(ctx, o) })
			if err != nil && !errors.Is(err, workload.ErrNotServed) {
				m.reader.Unchecked.Addf("workloads of the kind %s %s: %s", kind, inspect.Within(namespace), cluster.Why(err))
			}
		}
	}
}
