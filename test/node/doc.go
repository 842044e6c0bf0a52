// Package node tests restamp as users run it: its image, installed by its chart, on a real kubelet.
// The tests ask the app inside each container what it has. They import nothing from the product.
//
// The node is emulated and slow, so the tests run one after another, and each removes its pods.
package node
