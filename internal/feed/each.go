package feed

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

// Each lists once, and visits the items. It holds one page at a time, of as many items as the options' Limit.
func Each[Item, List runtime.Object](
	ctx context.Context,
	list func(context.Context, metav1.ListOptions) (List, error),
	options metav1.ListOptions,
	visit func(Item) error,
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, options, func(object runtime.Object) error {
		item, _ := object.(Item) // A typed list has items of one type.
		return visit(item)
	})
}
