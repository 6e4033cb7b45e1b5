"""The mathematics, on immutable inputs. It knows no file, Excel or printing."""
