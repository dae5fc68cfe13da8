# docs/agent.md describes each key, and the rights that the account needs.
syncs:
  - name: shop
    url: https://git.example.com/acme/shop.git
    serviceAccount: shop/deployer
    auth:
      password: {file: /secrets/shop-token}
    webhookSecret: {file: /secrets/shop-webhook}
