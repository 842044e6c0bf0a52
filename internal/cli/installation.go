package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/workload"
)

const chartLabel = "app.kubernetes.io/name=restamp"

// Settings are what an installation's arguments say.
type Settings struct {
	config.Settings
	LeaderElect bool
	// CertDir is empty if restamp issues its own certificate.
	CertDir string
	// ClientCAFile is empty if the API server's credential is a token, and TokenSecret if restamp makes that.
	ClientCAFile, TokenSecret string
}

type installation struct {
	Settings
	deployment *appsv1.Deployment
	container  *corev1.Container
}

func (i *installation) String() string { return i.OwnNamespace + "/" + i.Instance }

// findInstallations tries the likely namespaces if the caller may not list them all.
func (in *inspector) findInstallations(ctx context.Context) error {
	in.seesAll = true
	err := in.findInstallationsIn(ctx, "")
	if !apierrors.IsForbidden(err) {
		return err
	}
	in.seesAll = false
	likely := []string{in.Home, "restamp", "restamp-system"}
	slices.Sort(likely)
	for _, namespace := range slices.Compact(likely) {
		if err := in.findInstallationsIn(ctx, namespace); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

func (in *inspector) findInstallationsIn(ctx context.Context, namespace string) error {
	return eachItem(ctx, in.kube.AppsV1().Deployments(namespace).List, chartLabel, func(d *appsv1.Deployment) error {
		for _, container := range d.Spec.Template.Spec.Containers {
			words := slices.Concat(container.Command, container.Args)
			run := slices.Index(words, "run")
			if run < 0 {
				continue
			}
			settings, err := in.parseArgs(words[run+1:])
			if err != nil {
				in.seesAll = false
				in.skip("the installation %s/%s, whose arguments cannot be read: %v", d.Namespace, d.Name, err)
				continue
			}
			settings.OwnNamespace = cmp.Or(settings.OwnNamespace, d.Namespace)
			in.installations = append(in.installations, &installation{Settings: settings, deployment: d, container: &container})
		}
		return nil
	})
}

// refusesNamespace says why the namespace is out of scope, if it is.
// Labels that the caller cannot read are taken to match.
func (in *inspector) refusesNamespace(ctx context.Context, i *installation, namespace string) string {
	switch s := i.Scope; {
	case s.Excludes(namespace):
		return "excludes the namespace"
	case len(s.Namespaces) > 0 && !slices.Contains(s.Namespaces, namespace):
		return "serves other namespaces"
	case !s.NamespaceSelector.Empty():
		if meta := in.namespace(ctx, namespace); meta != nil && !s.NamespaceSelector.Matches(labels.Set(meta.Labels)) {
			return fmt.Sprintf("serves namespaces that match %q", s.NamespaceSelector)
		}
	}
	return ""
}

// refuses says why the workload is out of scope, if it is.
func (in *inspector) refuses(ctx context.Context, i *installation, o *workload.Object) string {
	if reason := in.refusesNamespace(ctx, i, o.Metadata.Namespace); reason != "" {
		return reason
	}
	switch {
	case o.Kind.RunsJobs() && !i.Jobs:
		return "runs no Job without the chart's jobs.enabled"
	case !hasKind(i.Kinds, o.Kind):
		return "does not have the kind in --custom-kinds"
	case !i.Scope.WorkloadSelector.Matches(labels.Set(o.Metadata.Labels)):
		return fmt.Sprintf("serves workloads that match %q", i.Scope.WorkloadSelector)
	}
	return ""
}

// terms adds to the modes whether the namespace's label opts its workloads in.
func (in *inspector) terms(ctx context.Context, modes workload.Modes, namespace string) workload.Terms {
	terms := workload.Terms{Modes: modes, Extensions: in.defaults.Extensions}
	if modes.NamespaceLabel {
		meta := in.namespace(ctx, namespace)
		terms.NamespaceEnrolled = meta != nil && workload.Enrols(meta.Labels)
	}
	return terms
}

// A standing is how the installations regard one workload.
type standing struct {
	*workload.Object
	terms     workload.Terms
	enrolment workload.Enrolment
	// installation serves it, and is nil if none is known to.
	installation *installation
	// claimants are those that it has opted in to.
	claimants []*installation
	// refusals are set if no installation serves it.
	refusals []string
}

func (in *inspector) standingOf(ctx context.Context, o *workload.Object) standing {
	s := standing{Object: o}
	var refusals []string
	for _, i := range in.installations {
		if reason := in.refuses(ctx, i, o); reason != "" {
			refusals = append(refusals, i.String()+" "+reason)
			continue
		}
		terms := in.terms(ctx, i.Modes, o.Metadata.Namespace)
		terms.Features, terms.Pinning = i.Features, i.Pinning
		enrolment := o.Enrolment(terms)
		if s.installation == nil || len(s.claimants) == 0 && enrolment != workload.Out {
			s.installation, s.terms, s.enrolment = i, terms, enrolment
		}
		if enrolment == workload.In {
			s.claimants = append(s.claimants, i)
		}
	}
	if s.installation != nil {
		return s
	}
	if in.seesAll {
		s.refusals = refusals
	}
	s.terms = in.likelyTerms(ctx, o)
	// Without the installation, there is no telling that pinning is off.
	s.terms.Features, s.terms.Pinning = likelyFeatures(o), workload.Pinning{ConfigMaps: true, Secrets: true}
	s.enrolment = o.Enrolment(s.terms)
	return s
}

// likelyTerms takes a record as proof that the workload's way of opting in is switched on.
func (in *inspector) likelyTerms(ctx context.Context, o *workload.Object) workload.Terms {
	if o.Stamp().Record != "" && !o.SpeaksForItself(workload.Modes{}) {
		for _, m := range otherModes() {
			terms := in.terms(ctx, m.modes, o.Metadata.Namespace)
			terms.Features = likelyFeatures(o)
			if o.SpeaksForItself(m.modes) || o.Enrolment(terms) == workload.In {
				return terms
			}
		}
	}
	return workload.Terms{Extensions: in.defaults.Extensions}
}

// likelyFeatures takes a feature to be on, unless the record shows otherwise.
func likelyFeatures(o *workload.Object) workload.Features {
	record := o.Stamp().Record
	return workload.Features{
		CSI:          strings.Contains(record, `"`+api.SecretProviderClass.String()+"/"),
		Jobs:         true,
		ReloaderJobs: record != "",
		Eviction:     true,
		Ordering:     true,
	}
}

// skipIgnored notes the kinds of source that an installation leaves out of every workload.
func (in *inspector) skipIgnored(i *installation) {
	for _, kind := range api.SourceKinds() {
		if i != nil && !i.Follows(kind) {
			in.skip("every %s: the installation %s ignores that kind, so a change rolls nothing", kind.Kind(), i)
		}
	}
}

type namedMode struct {
	name  string
	modes workload.Modes
}

func otherModes() []namedMode {
	return []namedMode{
		{"annotation", workload.Modes{Annotation: true}},
		{"reloader", workload.Modes{Reloader: true}},
		{"wave", workload.Modes{Wave: true}},
		{"namespace", workload.Modes{NamespaceLabel: true}},
	}
}
