package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
)

// checkRights asks the API server about each right that the installation needs, whoever was to grant it.
func (e examiner) checkRights(ctx context.Context) inspect.Check {
	text, found := e.Deployment.Annotations[rolesAnnotation]
	if !found {
		const message = "its Deployment lacks the annotation %s, in which the chart lists the rights that it needs"
		return inspect.Unchecked.Checkf(message, rolesAnnotation)
	}
	var roles []role
	if err := json.Unmarshal([]byte(text), &roles); err != nil {
		return inspect.Unchecked.Checkf("reading the annotation %s: %v", rolesAnnotation, err)
	}
	var scope []string
	if !e.Scope.ClusterWide() {
		served, err := e.namespaces(ctx)
		if err != nil {
			return inspect.Unchecked.Checkf("listing its namespaces: %s", cluster.Why(err))
		}
		scope = served
	}

	rights := neededRights(roles, e.Settings, scope)
	denied, err := e.denied(ctx, rights)
	isDenied := func(r right) bool { return slices.Contains(denied, r.String()) }
	switch {
	case err != nil:
		return inspect.Unchecked.Checkf("creating a SubjectAccessReview: %s", cluster.Why(err))
	case slices.ContainsFunc(neededRights(withoutOptional(roles), e.Settings, scope), isDenied):
		return inspect.Fault.Checkf("%s may not %s: apply the chart's roles again", e.user(), advice.Names(denied))
	case len(denied) > 0:
		const message = "%s may not %s, so it goes by its records alone where the pods would say more. " +
			"That can cost a rollout, or leave pods on old config: apply the chart's roles again"
		return inspect.Warning.Checkf(message, e.user(), advice.Names(denied))
	default:
		return inspect.OK.Checkf("%s has the %d rights checked", e.user(), len(rights))
	}
}

// denied names the rights that the installation lacks, in their order.
func (e examiner) denied(ctx context.Context, rights []right) ([]string, error) {
	allowed := make([]bool, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cluster.Concurrency)
	for i, r := range rights {
		group.Go(func() (err error) {
			allowed[i], err = e.allowed(ctx, r)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var denied []string
	for i, r := range rights {
		if !allowed[i] {
			denied = append(denied, r.String())
		}
	}
	return denied, nil
}

func (e examiner) allowed(ctx context.Context, r right) (bool, error) {
	const accounts = "system:serviceaccounts"
	question := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               e.user(),
		Groups:             []string{"system:authenticated", accounts, accounts + ":" + e.Deployment.Namespace},
		ResourceAttributes: new(authorizationv1.ResourceAttributes(r)),
	}}
	review, err := e.reader.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	return review.Status.Allowed, nil
}

func (e examiner) user() string {
	account := cmp.Or(e.Deployment.Spec.Template.Spec.ServiceAccountName, "default")
	return "system:serviceaccount:" + e.Deployment.Namespace + ":" + account
}
