terraform {
  backend "s3" {
    use_lockfile   = true
    use_path_style = true
  }
}

variable "env" {
  type = string
}

variable "subnet_ids" {
  type = list(string)
}

resource "aws_db_subnet_group" "main" {
  name       = "${var.env}-${length(var.subnet_ids)}-zones"
  subnet_ids = var.subnet_ids
}

output "name" {
  value = aws_db_subnet_group.main.name
}
