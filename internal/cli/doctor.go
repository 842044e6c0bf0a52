package cli

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// Diagnose checks the installations that serve or live in a namespace, and its workloads. An empty namespace is all.
func (in *inspector) Diagnose(ctx context.Context, namespace string) (*Diagnosis, error) {
	d := &Diagnosis{Format: format}
	installations := slices.DeleteFunc(slices.Clone(in.installations), func(i *installation) bool {
		return namespace != "" && namespace != i.deployment.Namespace && in.refusesNamespace(ctx, i, namespace) != ""
	})
	for _, i := range installations {
		in.checkInstallation(ctx, d, i)
	}
	switch {
	case len(installations) > 0:
	case !in.seesAll:
		for _, name := range []string{"installation", "certificate", "admission", "rbac", "leader"} {
			d.add(name, nil, unchecked("you cannot read restamp's Deployment"))
		}
	case len(in.installations) > 0:
		d.add("installation", nil, fault("no installation serves namespace %s", namespace))
	default:
		d.add("installation", nil, fault("restamp is not installed: no Deployment is labelled %s", chartLabel))
	}

	if c, err := in.takeSurvey(ctx, namespace); err != nil {
		for _, name := range []string{"overlap", "records", "peers", "leftovers", "holds"} {
			d.add(name, nil, unchecked("listing workloads: %s", why(err)))
		}
	} else {
		d.add("overlap", nil, in.checkOverlap(ctx, installations, c)...)
		d.add("records", nil, c.checkRecords())
		d.add("peers", nil, checkPeers(c.peers, installations, within(c.searched))...)
		d.add("leftovers", nil, checkLeftovers(c.leftovers, c.peers, within(c.namespace))...)
		in.checkHolds(ctx, d, c.namespace)
	}
	for _, note := range in.skipped() {
		d.add("access", nil, unchecked("%s", note))
	}
	return d, ctx.Err()
}

// checkHolds warns of each, since a forgotten one leaves pods on old config without a sign.
func (in *inspector) checkHolds(ctx context.Context, d *Diagnosis, namespace string) {
	status, err := in.Status(ctx, selection{namespace: namespace, labels: labels.Everything()}, nil)
	if err != nil {
		d.add("holds", nil, unchecked("%s", why(err)))
		return
	}
	if len(status.Holds) == 0 {
		d.add("holds", nil, ok("no hold is in force %s", within(namespace)))
	}
	for _, hold := range status.Holds {
		d.add("holds", nil, warning("%s %s", hold.from(""), hold.describe()).mendedBy(plugin("release", hold.Name)))
	}
	for _, complaint := range status.Warnings {
		d.add("settings", nil, warning("%s", complaint))
	}
}

// Count is the number of checks with that result.
func (d *Diagnosis) Count(result Result) (n int) {
	for _, check := range d.Checks {
		if check.Result == result {
			n++
		}
	}
	return n
}

func (d *Diagnosis) add(name string, of *installation, checks ...Check) {
	for _, check := range checks {
		check.Name = name
		if of != nil {
			check.Installation = of.String()
		}
		d.Checks = append(d.Checks, check)
	}
}

// A survey is what one pass over the workloads finds.
type survey struct {
	// Peers are looked for in searched, and all else in namespace. Empty is all.
	namespace, searched string

	optedIn    int
	unrecorded []Name
	// contested lists workloads under the installations that share them.
	contested map[string][]Name
	peers     []runningPeer
	leftovers []leftover
}

// takeSurvey looks everywhere if it may, since a peer seldom lives beside what it rolls.
func (in *inspector) takeSurvey(ctx context.Context, namespace string) (*survey, error) {
	c := &survey{namespace: namespace, contested: map[string][]Name{}}
	visit := func(o *workload.Object) {
		if p, _ := peerOf(o); p != "" {
			c.peers = append(c.peers, runningPeer{p, nameOf(o)})
		}
		if c.namespace == "" || c.namespace == o.Metadata.Namespace {
			c.count(in.standingOf(ctx, o))
		}
	}
	err := in.eachWorkload(ctx, "", visit)
	if apierrors.IsForbidden(err) {
		c.namespace, c.searched = in.Home, in.Home
		in.skip("workloads, Reloader and Wave outside namespace %s: %s", in.Home, why(err))
		err = in.eachWorkload(ctx, in.Home, visit)
	}
	return c, err
}

func (c *survey) count(s standing) {
	c.leftovers = append(c.leftovers, leftoversOf(s.Object)...)
	if s.enrolment != workload.In {
		return
	}
	c.optedIn++
	if _, err := api.ParseRecord(s.Stamp().Record); err != nil {
		c.unrecorded = append(c.unrecorded, nameOf(s.Object))
	}
	if len(s.claimants) > 1 {
		rivals := joinInstallations(s.claimants)
		c.contested[rivals] = append(c.contested[rivals], nameOf(s.Object))
	}
}

// checkRecords is the one sign of life that needs no right beyond the workloads.
func (c *survey) checkRecords() Check {
	switch {
	case c.optedIn == 0:
		return ok("no workload has opted in %s", within(c.namespace))
	case len(c.unrecorded) == 0:
		return ok("every opted-in workload %s has a record (%d)", within(c.namespace), c.optedIn)
	}
	first := c.unrecorded[0]
	return warning("opted in, but without a record: %s", joinNames(c.unrecorded, c.namespace)).
		mendedBy(plugin("explain", first))
}

func within(namespace string) string {
	if namespace == "" {
		return "in the cluster"
	}
	return "in namespace " + namespace
}

func ok(format string, args ...any) Check        { return result(OK, format, args...) }
func warning(format string, args ...any) Check   { return result(Warning, format, args...) }
func fault(format string, args ...any) Check     { return result(Fault, format, args...) }
func unchecked(format string, args ...any) Check { return result(Unchecked, format, args...) }

func result(r Result, format string, args ...any) Check {
	return Check{Result: r, Message: fmt.Sprintf(format, args...)}
}

func (c Check) mendedBy(command string) Check {
	c.Command = command
	return c
}
