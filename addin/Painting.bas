Attribute VB_Name = "Painting"
' What Python does to a whole sheet, each in one call. Number formats set from VBA mean the same
' in every language of Excel, and on Mac.
Option Explicit

' Each line of orders is an address, a property and its value, with tabs between.
Public Sub PaintSheet(ByVal bookName As String, ByVal sheetName As String, ByVal orders As String)
    Dim target As Worksheet, order As Variant, parts As Variant
    Set target = Workbooks(bookName).Worksheets(sheetName)
    ' An unhandled error would open a VBA dialog and leave Python waiting. Looks are not worth that.
    On Error Resume Next
    For Each order In Split(orders, vbLf)
        parts = Split(order, vbTab)
        Paint target.Range(parts(0)), parts(1), parts(2)
    Next order
End Sub

Public Function HasComments(ByVal bookName As String, ByVal sheetName As String) As Boolean
    Dim target As Object
    Set target = Workbooks(bookName).Worksheets(sheetName)
    HasComments = target.Comments.Count > 0
    ' Excel 2016 has no threaded comments.
    On Error Resume Next
    If Not HasComments Then HasComments = target.CommentsThreaded.Count > 0
End Function

Public Sub CopySheet(ByVal bookName As String, ByVal sheetName As String, ByVal copyName As String)
    With Workbooks(bookName)
        ' After a hidden sheet, Excel may put the copy elsewhere, so it is found by its new name.
        Dim known As String, one As Object
        For Each one In .Worksheets
            known = known & ":" & one.Name & ":"
        Next one
        .Worksheets(sheetName).Copy After:=.Sheets(.Sheets.Count)
        For Each one In .Worksheets
            If InStr(known, ":" & one.Name & ":") = 0 Then one.Name = copyName
        Next one
    End With
End Sub

Public Sub SaveCopy(ByVal bookName As String, ByVal path As String)
    Workbooks(bookName).SaveCopyAs path
End Sub

Public Sub ClearSheet(ByVal bookName As String, ByVal sheetName As String)
    LiftFilter bookName, sheetName
    Workbooks(bookName).Worksheets(sheetName).Cells.Clear
End Sub

Public Sub AddSheet(ByVal bookName As String, ByVal sheetName As String, ByVal hidden As Boolean)
    Dim added As Worksheet
    With Workbooks(bookName)
        Set added = .Worksheets.Add(After:=.Sheets(.Sheets.Count))
    End With
    added.Name = sheetName
    If hidden Then added.Visible = xlSheetHidden
End Sub

' Excel passes over rows that a filter hides, and puts a block's values in the wrong ones.
Public Sub LiftFilter(ByVal bookName As String, ByVal sheetName As String)
    ' It is an error if nothing is filtered.
    On Error Resume Next
    Workbooks(bookName).Worksheets(sheetName).ShowAllData
End Sub

' A sheet that the user has hidden stays hidden.
Public Sub ShowSheet(ByVal bookName As String, ByVal sheetName As String)
    On Error Resume Next
    Workbooks(bookName).Activate
    Workbooks(bookName).Worksheets(sheetName).Activate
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
