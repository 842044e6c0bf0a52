// Package node tests restamp as users run it: its image, installed by its chart, on a real kubelet.
// The tests ask the app inside each container what it has. They import nothing from the product.
//
// The node is emulated and slow, so only the tests that mostly wait run side by side, and each removes its pods.
package node
