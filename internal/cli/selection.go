package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A selection is workloads by name, as the dependents of sources, or by their labels.
type selection struct {
	workloads []Name
	sources   []api.Ref
	labels    labels.Selector
}

func (in *inspector) parseSelection(ctx context.Context, args []string, selector string) (s selection, err error) {
	if (len(args) == 0) == (selector == "") {
		return s, errors.New("either name workloads and sources, such as deploy/web or secret/db, or select workloads with -l")
	}
	if s.labels, err = labels.Parse(selector); err != nil {
		return s, fmt.Errorf("-l: %w", err)
	}
	if len(args) > 1 && !strings.Contains(strings.Join(args, ""), "/") {
		// kubectl also takes KIND NAME NAME.
		kind := args[0]
		args = slices.Clone(args[1:])
		for i, name := range args {
			args[i] = kind + "/" + name
		}
	}
	for _, arg := range args {
		if ref, err := api.ParseRef(arg, in.Home); err == nil {
			s.sources = append(s.sources, ref)
			continue
		}
		kindName, name, _ := strings.Cut(arg, "/")
		if name == "" {
			return s, fmt.Errorf("write %q as KIND/NAME, such as deploy/web or secret/db", arg)
		}
		kind, err := in.kindNamed(ctx, kindName)
		if err != nil {
			return s, err
		}
		s.workloads = append(s.workloads, Name{Namespace: in.Home, Kind: kind.String(), Name: name})
	}
	return s, nil
}

// pick fails unless each part of the selection finds a workload, since a typo must not pass for success.
func (s selection) pick(all []standing) (picked []standing, err error) {
	take := func(what string, chosen func(standing) bool) {
		if !slices.ContainsFunc(all, chosen) {
			err = errors.Join(err, errors.New("found no "+what))
		}
		for _, candidate := range all {
			if chosen(candidate) && !slices.ContainsFunc(picked, func(p standing) bool { return p.Object == candidate.Object }) {
				picked = append(picked, candidate)
			}
		}
	}
	for _, name := range s.workloads {
		take(name.from(name.Namespace)+" in namespace "+name.Namespace, func(c standing) bool { return nameOf(c.Object) == name })
	}
	for _, ref := range s.sources {
		take("opted-in workload that consumes "+ref.String(), func(c standing) bool { return c.enrolment != workload.Out && c.consumes(ref) })
	}
	if !s.labels.Empty() {
		take("opted-in workload that matches "+s.labels.String(), func(c standing) bool {
			return c.enrolment != workload.Out && s.labels.Matches(labels.Set(c.Metadata.Labels))
		})
	}
	return picked, err
}

func (s standing) consumes(ref api.Ref) bool {
	view, _ := s.View(s.terms) // One that cannot be read consumes nothing.
	return slices.ContainsFunc(view.Including([]api.Ref{ref}).Uses, func(use source.Use) bool { return use.Ref == ref })
}
