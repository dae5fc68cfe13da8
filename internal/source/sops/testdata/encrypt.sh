#!/bin/sh
# Writes encrypted/ from plain/ with the real program. The files here were made by SOPS 3.13.3:
#   go install github.com/getsops/sops/v3/cmd/sops@v3.13.3 && sh encrypt.sh
set -eu
cd "$(dirname "$0")"
own=$(sed -n 's/# public key: //p' keys.txt)
other=$(sed -n 's/# public key: //p' other-keys.txt)

# encrypt PLAIN ENCRYPTED [FLAG]...
encrypt() {
	from=$1 to=$2
	shift 2
	sops encrypt --age "$own" "$@" "plain/$from" >"encrypted/$to"
}

# configured PLAIN ENCRYPTED RULE is for the options that have no flag.
configured() {
	printf 'creation_rules: [{%s}]\n' "$3" >config.tmp
	sops --config config.tmp encrypt "plain/$1" >"encrypted/$2"
	rm config.tmp
}

for name in types.yaml types.json app.env blob.bin whole.yaml mistake.yaml values.yaml; do
	encrypt $name $name
done
for name in objects.yaml objects-next.yaml patch.yaml; do
	encrypt $name $name --encrypted-regex '^(data|stringData)$'
done
encrypt kustomization.yaml kustomization-literals.yaml --encrypted-regex '^literals$'
encrypt kustomization.yaml kustomization-whole.yaml
encrypt objects.yaml objects.bin --input-type binary --output-type binary
encrypt comments.yaml unencrypted-regex.yaml --unencrypted-regex '^open$'
encrypt comments.yaml encrypted-suffix.yaml --encrypted-suffix sed
encrypt comments.yaml unencrypted-suffix.yaml --unencrypted-suffix pen
configured comments.yaml two-recipients.yaml "age: '$other,$own'"
configured comments.yaml encrypted-comment.yaml "age: $own, encrypted_comment_regex: 'sops:enc'"
configured comments.yaml unencrypted-comment.yaml "age: $own, unencrypted_comment_regex: 'sops:enc'"
configured comments.yaml mac-only.yaml "age: $own, encrypted_regex: closed, mac_only_encrypted: true"
configured comments.yaml key-groups.yaml "key_groups: [{age: [$own]}, {age: [$other]}]"
