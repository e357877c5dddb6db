provider "aws" {
  access_key = var.ACCESS_KEY_ID
  secret_key = var.SECRET_ACCESS_KEY
}

resource "aws_vpc" "shoot" {
  cidr_block = "10.250.0.0/16"
}
