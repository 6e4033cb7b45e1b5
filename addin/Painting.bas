Attribute VB_Name = "Painting"
' How a sheet looks: its formats, sizes and frozen panes.
Option Explicit

' Each line of orders is an address, a property and its value, with tabs between.
Public Sub PaintSheet(ByVal target As Worksheet, ByVal orders As String)
    Dim order As Variant, parts As Variant
    ' Looks are not worth a failed run.
    On Error Resume Next
    For Each order In Split(orders, vbLf)
        parts = Split(order, vbTab)
        Paint target.Range(parts(0)), parts(1), parts(2)
    Next order
End Sub

' Val reads a decimal point whatever the locale.
Private Sub Paint(ByVal area As Range, ByVal what As String, ByVal setting As String)
    Select Case what
        Case "number_format": area.NumberFormat = setting
        Case "align": area.HorizontalAlignment = Val(setting)
        Case "vertical": area.VerticalAlignment = Val(setting)
        Case "wrap": area.WrapText = (setting = "1")
        Case "bold": area.Font.Bold = (setting = "1")
        Case "italic": area.Font.Italic = (setting = "1")
        Case "size": area.Font.Size = Val(setting)
        Case "color": area.Font.Color = Val(setting)
        Case "fill": area.Interior.Color = Val(setting)
        Case "rule": area.Borders.Color = Val(setting)
        Case "width": area.ColumnWidth = Val(setting)
        Case "height": area.RowHeight = Val(setting)
        Case "standard_height": area.EntireRow.UseStandardHeight = True
        Case "merge": area.Merge
        Case "freeze": FreezeBefore area
        Case "alarm": AlarmWhenBegins area, setting
        Case "choices": OfferChoices area, setting
    End Select
End Sub

Private Sub FreezeBefore(ByVal corner As Range)
    corner.Worksheet.Parent.Activate
    corner.Worksheet.Activate
    With ActiveWindow
        .DisplayGridlines = False
        .FreezePanes = False
        .Split = False
        .ScrollRow = 1
        .ScrollColumn = 1
        .SplitRow = corner.Row - 1
        .SplitColumn = corner.Column - 1
        .FreezePanes = True
    End With
End Sub

Private Sub AlarmWhenBegins(ByVal area As Range, ByVal beginning As String)
    With area.FormatConditions.Add(Type:=xlTextString, String:=beginning, TextOperator:=xlBeginsWith)
        .Font.Bold = True
        .Font.Color = RGB(192, 0, 0)
    End With
End Sub

' VBA takes a list with commas whatever the locale.
Private Sub OfferChoices(ByVal area As Range, ByVal choices As String)
    With area.Validation
        .Delete
        .Add Type:=xlValidateList, AlertStyle:=xlValidAlertStop, Formula1:=choices
        .ErrorMessage = "Use one of: " & Replace(choices, ",", ", ") & "."
    End With
End Sub
