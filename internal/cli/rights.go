package cli

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/csi"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/token"
	"github.com/restamp/restamp/internal/workload"
)

type right = authorizationv1.ResourceAttributes

// checkRights asks the API server about each right that the installation cannot work without.
func (in *inspector) checkRights(ctx context.Context, i *installation) Check {
	namespaces := i.Scope.Namespaces
	if i.Scope.ClusterWide() {
		namespaces = []string{metav1.NamespaceAll}
	} else if len(namespaces) == 0 {
		var err error
		if namespaces, err = in.namespacesMatching(ctx, i); err != nil {
			return unchecked("listing its namespaces: %s", why(err))
		}
	}
	rights := i.rights(namespaces)
	denied := make([]string, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for n, r := range rights {
		group.Go(func() error {
			allowed, err := in.allowed(ctx, i, r)
			if !allowed {
				denied[n] = r.Verb + " " + path.Join(r.Resource, r.Subresource) + " " + within(r.Namespace)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return unchecked("creating a SubjectAccessReview: %s", why(err))
	}
	denied = slices.DeleteFunc(denied, func(text string) bool { return text == "" })
	if len(denied) > 0 {
		return fault("%s may not %s: apply the chart's roles again", i.user(), advice.Names(denied))
	}
	return ok("%s has the %d rights checked", i.user(), len(rights))
}

func (i *installation) rights(namespaces []string) []right {
	var rights []right
	need := func(namespace string, resource schema.GroupResource, name string, verbs ...string) {
		for _, verb := range verbs {
			plural, subresource, _ := strings.Cut(resource.Resource, "/")
			r := right{
				Namespace:   namespace,
				Verb:        verb,
				Group:       resource.Group,
				Resource:    plural,
				Subresource: subresource,
				Name:        name,
			}
			if !slices.Contains(rights, r) {
				rights = append(rights, r)
			}
		}
	}
	for _, namespace := range namespaces {
		for _, kind := range i.Kinds {
			if resource := kind.Resource(); !resource.Empty() {
				need(namespace, resource.GroupResource(), "", "list", "watch", "patch")
				if i.Pinning.On() && kind.HasRevisions() {
					need(namespace, resource.GroupResource(), "", "get")
				}
			}
		}
		for _, kind := range i.SourceKinds() {
			need(namespace, kind.API().GroupResource(), "", "get", "list", "watch")
			if i.Pinning.Allows(kind) {
				need(namespace, kind.API().GroupResource(), "", "create")
			}
		}
		for _, rule := range i.featureRules() {
			need(namespace, rule.resource, "", rule.verbs...)
		}
		need(namespace, appsv1.Resource("replicasets"), "", "list")
		need(namespace, appsv1.Resource("controllerrevisions"), "", "list")
		need(namespace, schema.GroupResource{Resource: "events"}, "", "create")
		need(namespace, api.Namespaces().GroupResource(), namespace, "get")
	}
	if i.NamespaceLabel || !i.Scope.NamespaceSelector.Empty() {
		need("", api.Namespaces().GroupResource(), "", "list", "watch")
	}

	secrets, leases := api.Secret.API().GroupResource(), coordinationv1.Resource("leases")
	need(i.OwnNamespace, api.Namespaces().GroupResource(), i.OwnNamespace, "get")
	need(i.OwnNamespace, secrets, keyring.SecretName, "get")
	need(i.OwnNamespace, leases, "", "create")
	need(i.OwnNamespace, leases, i.Instance, "get", "update", "patch")
	if i.CertDir == "" {
		need(i.OwnNamespace, secrets, i.certificateSecret(), "get", "update")
		need("", webhooksAPI().GroupResource(), i.Instance, "get", "patch")
	}
	if i.ClientCAFile == "" {
		need(i.OwnNamespace, secrets, token.Config{Instance: i.Instance, GivenSecret: i.TokenSecret}.SecretName(), "get")
		if i.TokenSecret == "" {
			need("", webhooksAPI().GroupResource(), i.Instance, "get", "patch")
		}
	}
	return rights
}

type rule struct {
	resource schema.GroupResource
	verbs    []string
}

// featureRules are the rights that the features bring, beyond those on workloads and sources.
func (i *installation) featureRules() (rules []rule) {
	add := func(on bool, resource schema.GroupResource, verbs ...string) {
		if on {
			rules = append(rules, rule{resource, verbs})
		}
	}
	f, pinning := i.Features, i.Pinning.On()
	add(pinning, appsv1.Resource("replicasets"), "get")
	add(pinning, appsv1.Resource("controllerrevisions"), "get")
	add(pinning, corev1.Resource("pods"), "watch")
	add(pinning && slices.ContainsFunc(i.Kinds, (*workload.Kind).IsArgoRollout), pin.Experiments().GroupResource(), "get")
	add(pinning || f.Eviction || f.CSI, corev1.Resource("pods"), "list")
	add(pinning || f.Eviction, corev1.Resource("pods/eviction"), "create")
	add(f.CSI, csi.Statuses().GroupResource(), "get", "list", "watch")
	add(f.Jobs, batchv1.Resource("jobs"), "get", "create", "delete")
	add(f.Jobs, batchv1.Resource("cronjobs/status"), "patch")
	return rules
}

func (i *installation) user() string {
	return "system:serviceaccount:" + i.deployment.Namespace + ":" + cmp.Or(
		i.deployment.Spec.Template.Spec.ServiceAccountName,
		"default",
	)
}

func (in *inspector) allowed(ctx context.Context, i *installation, r right) (bool, error) {
	review, err := in.kube.AuthorizationV1().
		SubjectAccessReviews().
		Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: i.user(),
			Groups: []string{
				"system:authenticated",
				"system:serviceaccounts",
				"system:serviceaccounts:" + i.deployment.Namespace,
			},
			ResourceAttributes: &r,
		}}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// namespacesMatching lists the namespaces that an installation serves.
func (in *inspector) namespacesMatching(ctx context.Context, i *installation) ([]string, error) {
	found, err := in.metadata.Resource(api.Namespaces()).
		List(ctx, metav1.ListOptions{LabelSelector: i.Scope.NamespaceSelector.String()})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, namespace := range found.Items {
		if !i.Scope.Excludes(namespace.Name) {
			names = append(names, namespace.Name)
		}
	}
	return names, nil
}
