// Package drift holds the one definition of drift that diff, apply, status --drift and the repairs of a sync share.
//
// An object has drifted in two cases:
//
//  1. An apply of its manifest would change it. A field that the manifest sets has another value or is gone, or the
//     items of a list that it sets are in another order.
//  2. An editor added a field that the manifest lacks. The editors are kubectl and Landfall's edit commands: see
//     [ownership.IsEdit]. A plain apply leaves such a field alone, and apply --revert-edits removes it.
//
// A few fields are not drift when they are added, and --revert-edits leaves them. They are listed once, in spared.go.
// What client-side kubectl apply adds belongs to the first case, spared or not, because a plain apply removes it.
//
// What others add to an object is no apply's to remove, since a controller would only put it back:
//
//   - Defaults, and the additions of admission and of Kubernetes' own controllers, are not drift and are not reported.
//   - [Compare] does report the additions of any other field manager, with that manager's name. Kubernetes does not say
//     whether a manager is an operator or a person's dashboard, and to leave both out would hide the person's edit.
//
// Whoever changes a field that the manifest sets causes drift, a controller too. One exception is the mark of a restart,
// since to repair it would restart the pods again. The other is the replica count of an autoscaler's target, which
// callers leave out because only they can list the autoscalers.
//
// Diff and apply decide the first case by a dry run, and the second by [Added]. Status may only read, so [Compare]
// predicts both from the live object and its managedFields. The suite in test/drift holds the three to one answer.
package drift
