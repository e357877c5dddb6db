# terraform_data is built in, so this needs no provider, no network and no cloud account.

variable "servers" {
  type = map(object({ size = string }))
}

resource "terraform_data" "server" {
  for_each = var.servers
  input    = each.value.size
}

output "sizes" {
  value = { for name, server in terraform_data.server : name => server.output }
}
